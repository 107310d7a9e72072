#pragma once

#include <functional>
#include <mutex>

#include "calls.hpp"
#include "runtime/objects/buffer.hpp"

namespace sluice::labview {

inline const runtime::Kind ring_kind = runtime::add_kind("ring");
inline const runtime::Kind frame_kind = runtime::add_kind("frame");

/// Slots of pinned memory that frames' results are copied to. Nothing runs on its behalf: whoever calls it
/// looks which copies have ended. Any thread may use it.
class Ring : public runtime::Object {
public:
    static inline const runtime::Kind& kind = ring_kind;

    /// Submits a copy to the slot, and gives the command's number.
    using Submit = std::function<Expected<std::uint64_t>(const sluice_argument& slot)>;

    struct Fetched {
        std::uint64_t frame = 0;
        std::uint64_t skipped = 0;
    };

    Ring(Handle handle, std::shared_ptr<runtime::Buffer> memory, Worker& worker, std::size_t slots,
         std::uint64_t bytes)
        : Object(memory->client),
          buffer(handle),
          slot_bytes(bytes),
          memory_(std::move(memory)),
          worker_(worker),
          slots_(slots) {}

    std::uint64_t next_frame() { return ++offered_; }

    /// Neither waits: they give "full" and a timeout.
    Status try_publish(Handle stream, std::uint64_t frame, const Submit& submit);
    Expected<Fetched> try_fetch(std::span<std::byte> destination);

    const Handle buffer;
    const std::uint64_t slot_bytes;

private:
    struct Slot {
        /// Set while it holds a whole result, or is going to.
        std::uint64_t frame = 0;
        /// Has a timeline until the copy has ended.
        runtime::LastUse copy;
        /// Threads that are submitting a copy to it, or reading it.
        int users = 0;
    };

    class Use;

    /// With the mutex held. Notes which copies have ended, and gives the newest result that has not been
    /// fetched.
    Slot* refresh();
    [[nodiscard]] std::uint64_t offset_of(const Slot& slot) const;

    const std::shared_ptr<runtime::Buffer> memory_;
    /// Of the memory's device. The client keeps it alive.
    Worker& worker_;
    std::atomic<std::uint64_t> offered_ = 0;
    std::mutex mutex_;
    std::vector<Slot> slots_;
    std::uint64_t fetched_ = 0;
    Status failure_;
};

Status close_ring(Handle handle);

Status close_frame(Handle handle);

}  // namespace sluice::labview
