// Rings, from which a display takes the newest whole result without holding anything up.
#pragma once

#include <mutex>

#include "runtime/memory/transfers.hpp"

namespace sluice::runtime {

struct Fetched {
    std::uint64_t frame = 0;
    std::uint64_t skipped = 0;
};

/// Slots of pinned memory, each for all the outputs of one frame. Nothing runs on its behalf: whoever calls
/// it looks which frames have ended. Any thread may use it.
class Ring : public Object {
public:
    static constexpr Kind kind = Kind::ring;
    static constexpr std::size_t most_outputs = 16;

    struct Output {
        /// In a slot.
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };

    /// Keeps a slot from being reused.
    class Use {
    public:
        Use(Ring& used, std::size_t slot) : ring_(&used), slot_(slot) {}
        Use(Use&& other) noexcept : ring_(std::exchange(other.ring_, nullptr)), slot_(other.slot_) {}
        Use& operator=(Use&&) = delete;
        ~Use();

        [[nodiscard]] Argument place_of(std::size_t output) const;
        /// The slot will hold the frame when that command has succeeded.
        void publish(std::uint64_t frame, LastUse command) const;

    private:
        Ring* ring_;
        std::size_t slot_;
    };

    Ring(Handle handle, std::shared_ptr<Buffer> memory, Worker& worker, std::size_t slots,
         std::vector<Output> layout)
        : Object(memory->client),
          buffer(handle),
          outputs(std::move(layout)),
          memory_(std::move(memory)),
          worker_(worker),
          slots_(slots) {}

    std::uint64_t next_frame() { return ++offered_; }
    /// Fails unless there is one for each output.
    [[nodiscard]] Status check_count(const char* what, std::size_t count) const;

    /// Nothing if each slot is being filled or read, or holds the newest result.
    std::optional<Use> try_reserve();
    /// Gives a timeout if there is no newer result than the last one fetched.
    Expected<Fetched> try_fetch(Arguments destinations);
    /// Whether a fetch has anything to give. If not, Timeline::any_changed is notified when it may have.
    bool has_news();

    const Handle buffer;
    const std::vector<Output> outputs;

private:
    struct Slot {
        /// Set while it holds a whole result, or is going to.
        std::uint64_t frame = 0;
        /// Has a timeline until the frame has ended.
        LastUse command;
        /// Threads that are submitting copies to it, or reading it.
        int users = 0;
    };

    /// With the mutex held. Notes which frames have ended, and gives the newest that has not been fetched.
    Slot* refresh();
    Use use(Slot& slot);

    const std::shared_ptr<Buffer> memory_;
    /// Of the memory's device. The client keeps it alive.
    Worker& worker_;
    std::atomic<std::uint64_t> offered_ = 0;
    std::mutex mutex_;
    std::vector<Slot> slots_;
    std::uint64_t fetched_ = 0;
    Status failure_;
};

/// The numbers that rings have given one frame, which it keeps however often its submit is tried.
class FrameNumbers {
public:
    static constexpr std::size_t most_rings = 8;

    /// `index` counts the rings that the frame goes to.
    std::uint64_t of(std::size_t index, Ring& ring) {
        std::uint64_t& number = numbers_.at(index);
        return number != 0 ? number : number = ring.next_frame();
    }
    /// 0 if the frame has been offered to no ring.
    [[nodiscard]] std::uint64_t first() const { return numbers_[0]; }

private:
    std::array<std::uint64_t, most_rings> numbers_{};
};

Expected<Handle> open_ring(Handle client, int device, std::int64_t slots,
                           std::span<const std::uint64_t> sizes);
Status close_ring(Handle handle);
Expected<Fetched> fetch_newest(Handle handle, Arguments destinations, Time deadline);

}  // namespace sluice::runtime
