#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "workers/device/worker.hpp"

namespace sluice::runtime {

/// The last command that may use some memory. Until it has completed, only its own stream may use it again.
struct LastUse {
    std::shared_ptr<Timeline> timeline;
    std::uint64_t number = 0;

    [[nodiscard]] bool has_passed() const { return !timeline || timeline->completed() >= number; }
    [[nodiscard]] bool allows(const Timeline* user) const { return timeline.get() == user || has_passed(); }
};

/// One allocation of the driver's.
struct Block {
    CUdeviceptr address = 0;
    /// Set for pinned memory.
    void* host = nullptr;
    std::uint64_t size = 0;
    LastUse last_use;
};

/// One client's device or pinned memory on one device. Freed blocks are kept for reuse, because a real free
/// stalls the whole GPU; they go back to the driver on request, on closing, or to avoid running out. Any
/// thread may use it.
class Pool : public std::enable_shared_from_this<Pool> {
public:
    enum class Memory { device, pinned };

    struct Usage {
        std::uint64_t used;
        std::uint64_t reserved;
    };

    /// A cap of 0 is none.
    static std::shared_ptr<Pool> create(std::shared_ptr<Worker> worker, Memory memory, std::uint64_t cap);
    Pool(std::shared_ptr<Worker> worker, Memory memory, std::uint64_t cap)
        : worker_(std::move(worker)), memory_(memory), cap_(cap != 0 ? cap : UINT64_MAX) {}

    /// A pooled block that fits closely, and that `user` (null for any stream) may use now.
    std::optional<Block> reuse(std::uint64_t size, const Timeline* user);

    /// A new block, for which it may reclaim memory until the deadline.
    Expected<Block> grow(std::uint64_t size, const Timeline* user, Time deadline);

    /// Announces a block that will be given back once submitted work has ended, and so is worth waiting for.
    void expect_back() { ++expected_; }
    void give_back(Block block, bool was_expected);

    /// Has the unused blocks freed at the device's next idle moment.
    void trim();
    /// The same for every block that comes back from now on. No submitted work may still use one.
    void close();

    [[nodiscard]] Usage usage() const;

private:
    std::optional<Block> reuse_up_to(std::uint64_t size, std::uint64_t largest, const Timeline* user,
                                     std::size_t most_streams);
    /// Takes over a block of a closed client, which a device that is never idle would otherwise keep for
    /// good.
    std::optional<Block> adopt(std::uint64_t size);
    /// Every client's pool of this memory on this GPU.
    [[nodiscard]] std::vector<std::shared_ptr<Pool>> siblings(bool only_closed) const;
    Status charge(std::uint64_t size);
    void refund(std::uint64_t size);
    Expected<Block> allocate(std::uint64_t size);
    Status call_driver(Block& block);
    /// False if nothing more can come of waiting.
    bool reclaim(bool from_other_clients, Time deadline);
    void free_unused(const Driver& driver);
    [[nodiscard]] const char* name() const { return memory_ == Memory::device ? "device" : "pinned"; }

    const std::shared_ptr<Worker> worker_;
    const Memory memory_;
    const std::uint64_t cap_;
    std::atomic<std::uint64_t> expected_ = 0;
    std::atomic<bool> is_closed_ = false;

    mutable std::mutex mutex_;
    /// By size, and then by last use, so that only the oldest of each stream needs a look.
    using Key = std::tuple<std::uint64_t, std::uintptr_t, std::uint64_t>;
    std::multimap<Key, Block> unused_;
    /// The stream that was last looked at.
    std::uintptr_t cursor_ = 0;
    /// The node of the block last reused, so that giving one back seldom needs the heap.
    decltype(unused_)::node_type spare_node_;
    std::uint64_t used_ = 0;
    std::uint64_t reserved_ = 0;
    bool is_trim_queued_ = false;
};

}  // namespace sluice::runtime
