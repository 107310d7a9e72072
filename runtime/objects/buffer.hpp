#pragma once

#include "runtime/objects/pinned_ranges.hpp"
#include "runtime/objects/stream.hpp"

namespace sluice::runtime {

/// A caller's own memory: host memory that Sluice has pinned, or any that it has adopted. Any thread may use
/// it.
class Registration {
public:
    Registration(std::shared_ptr<Worker> worker, std::shared_ptr<void> pinned)
        : worker_(std::move(worker)), is_pinned_(pinned), pinned_(std::move(pinned)) {}

    /// Has the memory unpinned at the device's next idle moment. No submitted work may still use it.
    void unpin();
    Status wait_unpinned(Time deadline);
    [[nodiscard]] bool is_pinned() const { return is_pinned_; }

private:
    std::shared_ptr<Worker> worker_;
    bool is_pinned_;
    std::shared_ptr<void> pinned_;
    /// What the driver said to unpinning.
    std::shared_ptr<std::atomic<CUresult>> result_ = std::make_shared<std::atomic<CUresult>>(CUDA_SUCCESS);
    std::once_flag once_;
    Latch handed_over_;
};

/// Device or pinned memory behind a handle: from a pool, registered, adopted, or a module's variable.
/// Constant while its handle is live, except for the flags. Destroying it gives a pooled block back.
struct Buffer : Object {
    static constexpr Kind kind = Kind::buffer;
    using Object::Object;
    ~Buffer() override {
        listing.reset();
        if (pool != nullptr) pool->give_back(std::move(block), is_expected_back);
    }

    [[nodiscard]] bool contains(std::uint64_t offset, std::uint64_t length) const {
        return offset <= size && length <= size - offset;
    }
    [[nodiscard]] bool is_usable_on(const Stream& stream) const {
        return client == stream.client &&
               (device == stream.device.index || (host != nullptr && !is_lost())) && !is_unregistering;
    }
    /// Whether its device is known to have been reset. It matters to other devices' streams.
    [[nodiscard]] bool is_lost() const { return life != nullptr && life->is_over; }
    /// Whether kernels can certainly read and write it: not a module's variable, nor adopted.
    [[nodiscard]] bool is_ordinary() const {
        return pool != nullptr || (host != nullptr && registration->is_pinned());
    }
    Status check_usable_on(const Stream& stream) const;
    Status out_of_bounds(std::uint64_t offset, std::uint64_t length) const {
        return failure(Code::out_of_bounds, length, " bytes at offset ", offset,
                       " are out of bounds: the buffer has ", size);
    }

    int device = 0;
    std::uint64_t size = 0;
    ir::Address address = 0;
    /// Null for device memory.
    std::byte* host = nullptr;
    std::optional<PinnedRange> listing;

    const ContextLife* life = nullptr;
    Pool* pool = nullptr;
    Block block;
    bool is_expected_back = false;

    std::shared_ptr<Registration> registration;
    std::atomic<bool> is_unregistering = false;
    /// Set once a stream of another device has been given it.
    mutable std::atomic<bool> is_used_by_peer = false;
};

}  // namespace sluice::runtime
