#include "runtime/objects/pool.hpp"

#include <bit>

#include "workers/base/platform/heap.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

constexpr std::uint64_t smallest_block = 512;
/// Beyond any machine, and far from overflowing when rounded.
constexpr std::uint64_t largest_block = std::uint64_t{1} << 50U;
constexpr std::chrono::milliseconds reclaim_interval{1};
/// What one allocation looks through, unless memory has run out: other streams' frees, and closed clients.
constexpr std::size_t most_streams_searched = 16;
constexpr std::size_t most_closed_pools = 64;

/// Eight sizes to an octave: requests that vary a little share blocks, and waste an eighth at most.
std::uint64_t rounded(std::uint64_t size) {
    const std::uint64_t step = std::max(smallest_block, std::bit_floor(size) / 8);
    return std::max(step, (size + step - 1) / step * step);
}

/// Every client's pools, so that one's unused memory does not make another run out.
class Pools {
public:
    static Pools& instance() {
        static auto* const pools = new Pools;
        return *pools;
    }

    void add(const std::shared_ptr<Pool>& pool) {
        const std::lock_guard lock(mutex_);
        if (pools_.size() == pools_.capacity()) {
            std::erase_if(pools_, [](const auto& weak) { return weak.expired(); });
            pools_.reserve(2 * pools_.size());
        }
        pools_.push_back(pool);
    }

    void note_closed(const std::shared_ptr<Pool>& pool) {
        const std::lock_guard lock(mutex_);
        std::erase_if(closed_, [](const auto& weak) { return weak.expired(); });
        if (closed_.size() == most_closed_pools) closed_.erase(closed_.begin());
        closed_.push_back(pool);
    }

    std::vector<std::shared_ptr<Pool>> live(bool only_closed) {
        const std::lock_guard lock(mutex_);
        std::vector<std::shared_ptr<Pool>> pools;
        for (const auto& weak : only_closed ? closed_ : pools_) {
            if (auto pool = weak.lock()) pools.push_back(std::move(pool));
        }
        return pools;
    }

private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<Pool>> pools_;
    std::vector<std::weak_ptr<Pool>> closed_;
};

}  // namespace

std::shared_ptr<Pool> Pool::create(std::shared_ptr<Worker> worker, Memory memory, std::uint64_t cap) {
    auto pool = std::make_shared<Pool>(std::move(worker), memory, cap);
    Pools::instance().add(pool);
    return pool;
}

std::optional<Block> Pool::reuse(std::uint64_t size, const Timeline* user) {
    if (size > largest_block) return std::nullopt;
    return reuse_up_to(size, rounded(size) + size / 4, user, most_streams_searched);
}

std::optional<Block> Pool::reuse_up_to(std::uint64_t size, std::uint64_t largest, const Timeline* user,
                                       std::size_t most_streams) {
    const std::lock_guard lock(mutex_);
    for (auto first = unused_.lower_bound({size, 0, 0});
         first != unused_.end() && first->second.size <= largest;) {
        const std::uint64_t bytes = first->second.size;
        const auto is_usable = [&](auto entry) {
            return entry != unused_.end() && entry->second.size == bytes &&
                   entry->second.last_use.allows(user);
        };
        auto found =
            is_usable(first) ? first : unused_.lower_bound({bytes, std::bit_cast<std::uintptr_t>(user), 0});
        for (std::size_t looked = 0, turns = 0; !is_usable(found) && looked < most_streams && turns < 2;
             ++looked) {
            found = unused_.lower_bound({bytes, cursor_ + 1, 0});
            const bool wraps = found == unused_.end() || found->second.size != bytes;
            turns += wraps ? 1 : 0;
            cursor_ = wraps ? 0 : std::get<1>(found->first);
        }
        if (is_usable(found)) {
            used_ += bytes;
            spare_node_ = unused_.extract(found);
            return std::move(spare_node_.mapped());
        }
        first = unused_.lower_bound({bytes + 1, 0, 0});
    }
    return std::nullopt;
}

Expected<Block> Pool::grow(std::uint64_t size, const Timeline* user, Time deadline) {
    if (size > largest_block) {
        return failure(Code::no_memory, "allocating ", size, " bytes of ", name(),
                       " memory: no machine has so much");
    }
    for (bool may_retry = size <= cap_;;) {
        if (auto block = reuse(size, user)) return std::move(*block);
        if (auto block = adopt(size)) return std::move(*block);
        auto block = allocate(rounded(size));
        if (block.status().code() == Code::no_memory && size < rounded(size))
            block = allocate(std::max<std::uint64_t>(size, 1));
        if (block.status().code() != Code::no_memory) return block;
        if (!may_retry) {
            if (auto oversized = reuse_up_to(size, UINT64_MAX, user, SIZE_MAX)) return std::move(*oversized);
            return block;
        }
        may_retry = reclaim(usage().reserved + size <= cap_, deadline);
    }
}

std::optional<Block> Pool::adopt(std::uint64_t size) {
    for (const auto& pool : siblings(true)) {
        std::optional<Block> block = pool.get() != this ? pool->reuse(size, nullptr) : std::nullopt;
        if (!block) continue;
        const platform::WaitForMemory patient;
        if (charge(block->size).ok()) {
            pool->refund(block->size);
            return block;
        }
        pool->give_back(std::move(*block), false);
    }
    return std::nullopt;
}

std::vector<std::shared_ptr<Pool>> Pool::siblings(bool only_closed) const {
    std::vector<std::shared_ptr<Pool>> pools = Pools::instance().live(only_closed);
    std::erase_if(pools, [this](const auto& pool) {
        return pool->memory_ != memory_ || &pool->worker_->releaser() != &worker_->releaser();
    });
    return pools;
}

Status Pool::charge(std::uint64_t size) {
    const std::lock_guard lock(mutex_);
    if (size > cap_ - reserved_) {
        return failure(Code::no_memory, "allocating ", size, " bytes of ", name(),
                       " memory would exceed the client's cap of ", cap_, ": ", used_, " are in use and ",
                       reserved_ - used_, " more are pooled");
    }
    reserved_ += size;
    used_ += size;
    return {};
}

void Pool::refund(std::uint64_t size) {
    const std::lock_guard lock(mutex_);
    reserved_ -= size;
    used_ -= size;
}

Expected<Block> Pool::allocate(std::uint64_t size) {
    const platform::WaitForMemory patient;
    SLUICE_TRY(charge(size));
    Block block{.size = size, .last_use = {}};
    Status status = call_driver(block);
    if (status.ok()) return block;
    refund(size);
    return status;
}

Status Pool::call_driver(Block& block) {
    const Driver& driver = *worker_->context().driver;
    const ContextScope scope(worker_->context());
    SLUICE_TRY(scope.status());
    const std::string what = text("allocating ", block.size, " bytes of ", name(), " memory");
    const trace::Span span(what);
    if (memory_ == Memory::device)
        return driver.check(driver.memory_allocate(&block.address, block.size), what);
    SLUICE_TRY(driver.check(
        driver.host_allocate(&block.host, block.size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        what));
    const CUresult result = driver.host_device_pointer(&block.address, block.host, 0);
    if (result != CUDA_SUCCESS)
        worker_->releaser().add([host = block.host](const Driver& d) { d.host_free(host); });
    return driver.check(result, what);
}

bool Pool::reclaim(bool from_other_clients, Time deadline) {
    std::vector<std::shared_ptr<Pool>> pools{shared_from_this()};
    if (from_other_clients) pools = siblings(false);
    bool is_worth_waiting = false;
    for (const auto& pool : pools) {
        const Usage usage = pool->usage();
        is_worth_waiting |= usage.reserved > usage.used || pool->expected_ > 0;
        pool->trim();
    }
    if (!worker_->releaser().flush(deadline) || !is_worth_waiting || has_passed(deadline)) return false;
    // What is still left awaits submitted work.
    platform::sleep_for(reclaim_interval);
    return true;
}

void Pool::give_back(Block block, bool was_expected) {
    const platform::WaitForMemory patient;
    {
        const std::lock_guard lock(mutex_);
        used_ -= block.size;
        const Key key{block.size, std::bit_cast<std::uintptr_t>(block.last_use.timeline.get()),
                      block.last_use.number};
        if (spare_node_) {
            spare_node_.key() = key;
            spare_node_.mapped() = std::move(block);
            unused_.insert(std::exchange(spare_node_, {}));
        } else {
            unused_.emplace(key, std::move(block));
        }
    }
    if (was_expected) --expected_;
    if (is_closed_) trim();
}

void Pool::trim() {
    const platform::WaitForMemory patient;
    std::unique_lock lock(mutex_);
    const bool has_any = std::any_of(unused_.begin(), unused_.end(), [this](const auto& entry) {
        return is_closed_ || entry.second.last_use.has_passed();
    });
    // Blocks are chosen only at the idle moment, so that they stay usable if none comes.
    if (!has_any || std::exchange(is_trim_queued_, true)) return;
    lock.unlock();
    worker_->releaser().add([pool = shared_from_this()](const Driver& driver) { pool->free_unused(driver); });
}

void Pool::close() {
    is_closed_ = true;
    if (usage().reserved > 0) Pools::instance().note_closed(shared_from_this());
    trim();
}

void Pool::free_unused(const Driver& driver) {
    std::unique_lock lock(mutex_);
    is_trim_queued_ = false;
    std::multimap<Key, Block> doomed;
    for (auto next = unused_.begin(); next != unused_.end();) {
        const auto entry = next++;
        if (is_closed_ || entry->second.last_use.has_passed()) doomed.insert(unused_.extract(entry));
    }
    for (const auto& [key, block] : doomed) {
        lock.unlock();
        memory_ == Memory::device ? driver.memory_free(block.address) : driver.host_free(block.host);
        lock.lock();
        reserved_ -= block.size;
    }
}

Pool::Usage Pool::usage() const {
    const std::lock_guard lock(mutex_);
    return {used_, reserved_};
}

}  // namespace sluice::runtime
