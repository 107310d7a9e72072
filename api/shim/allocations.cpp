#include "allocations.hpp"

#include "routing.hpp"
#include "treatments.hpp"
#include "workers/base/threading/job_thread.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;

/// Other processes may want the memory.
constexpr Duration longest_kept = 250ms;
constexpr std::size_t most_kept_bytes = std::size_t{1} << 30U;
constexpr std::size_t memory_per_kept_byte = 32;
/// Clearing one of this size costs a launch nothing, so it goes along with any other.
constexpr std::size_t most_bytes_cleared_ahead = std::size_t{4} << 20U;

/// Kept blocks are hidden by hooks, and are cleared and freed only while the context is known to be idle.
struct Counting {
    Counting() { ++need_counting; }
    Counting(const Counting&) = delete;
    Counting& operator=(const Counting&) = delete;
    ~Counting() { --need_counting; }
};

struct Books {
    /// Held while a block is kept, or a kept one is reused, cleared or evicted. It comes before the lock.
    std::mutex keeping;
    std::shared_ptr<Gpu> keeper;
    std::size_t most_bytes = 0;
    bool is_sweeping = false;

    SpinLock lock;
    Blocks blocks;
};

Books& books() {
    static auto* const instance = new Books;
    return *instance;
}

template <class Use>
auto with_blocks(Use use) {
    const std::lock_guard lock(books().lock);
    return use(books().blocks);
}

std::optional<Block> copy_of(const Block* block) {
    return block != nullptr ? std::optional(*block) : std::nullopt;
}

std::optional<Block> find_block(CUdeviceptr address) {
    return with_blocks([&](Blocks& blocks) { return copy_of(blocks.find(address)); });
}

void add_block(CUdeviceptr address, const Order& order, bool may_recur) {
    move_towards(lowest_block, address, std::less());
    with_blocks([&](Blocks& blocks) { blocks.add(address, order, may_recur); });
}

std::vector<Block> evict(Time kept_before) {
    return with_blocks([&](Blocks& blocks) { return blocks.evict(kept_before, books().most_bytes); });
}

void free_really(const Gpu& gpu, const std::vector<Block>& evicted) {
    if (evicted.empty()) return;
    const Entered entered(gpu.context);
    for (const Block& block : evicted) {
        if (block.order.is_pinned) real_driver().host_free(reinterpret_cast<void*>(block.address));
        if (!block.order.is_pinned) real_driver().memory_free(block.address);
    }
}

/// A real free waits for the GPU, and holds up the launch that may be needed to end that wait.
void sweep() {
    for (bool goes_on = true; goes_on;) {
        platform::sleep_for(longest_kept / 4);
        const std::lock_guard lock(books().keeping);
        const Time stale_before = Clock::now() - longest_kept;
        const bool has_stale = with_blocks([&](Blocks& blocks) {
            return !blocks.kept().empty() && blocks.kept().front()->kept_at < stale_before;
        });
        if (has_stale) {
            Gpu& gpu = *books().keeper;
            gpu.credits.while_idle(gpu.context, [&] {
                // The interface may have been started since.
                const std::shared_ptr<Worker> worker = held_worker(gpu);
                if (!worker || worker->credits().in_flight() == 0) free_really(gpu, evict(stale_before));
            });
        }
        has_kept_blocks = with_blocks([](Blocks& blocks) { return !blocks.kept().empty(); });
        goes_on = books().is_sweeping = has_kept_blocks;
    }
}

/// With `keeping` held. No stream could be made to wait for the zeros, so they are waited for here.
bool clear_on_device(Gpu& gpu, const Block& wanted) {
    const std::shared_ptr<Worker> worker = held_worker(gpu);
    if (!worker || !worker->copy_kernels.is_ready()) return false;
    std::vector<Move> doomed{{wanted.address, 0, wanted.order.size}};
    with_blocks([&](Blocks& blocks) {
        for (const Block* block : blocks.kept()) {
            if (block->needs_clearing && !block->order.is_pinned && block->address != wanted.address &&
                block->order.size <= most_bytes_cleared_ahead && doomed.size() < Moves::most)
                doomed.push_back({block->address, 0, block->order.size});
        }
    });
    bool is_clear = false;
    gpu.credits.while_idle(gpu.context, [&] {
        is_clear = worker->copy_kernels.clear(real_driver(), doomed, CU_STREAM_LEGACY) == CUDA_SUCCESS &&
                   real_driver().stream_synchronize(CU_STREAM_LEGACY) == CUDA_SUCCESS;
    });
    if (!is_clear) return false;
    with_blocks([&](Blocks& blocks) {
        for (const Move& block : doomed) blocks.note_cleared(block.destination);
    });
    return true;
}

enum class Reuse { done, none_kept, not_now };

Reuse reuse(Gpu& gpu, const Order& order, CUdeviceptr& address) {
    std::unique_lock lock(books().keeping);
    const auto block = with_blocks([&](Blocks& blocks) { return copy_of(blocks.find_kept(order)); });
    if (!block) return Reuse::none_kept;
    if (block->needs_clearing && !order.is_pinned) {
        if (!clear_on_device(gpu, *block)) return Reuse::not_now;
    } else if (!Run::own().is_vouched()) {
        return Reuse::none_kept;
    }
    with_blocks([&](Blocks& blocks) { blocks.reuse(block->address); });
    lock.unlock();
    if (order.is_pinned) std::memset(reinterpret_cast<void*>(block->address), 0, order.size);
    address = block->address;
    ++reused_blocks;
    return Reuse::done;
}

Answer allocate(Call& call, CUdeviceptr* address, const Order& order) {
    const std::shared_ptr<Gpu> gpu = find_gpu(real_driver().current());
    if (!gpu || gpu->copy_resources == nullptr || address == nullptr) return go_direct(call);
    const Reuse outcome =
        has_kept_blocks && is_private(*gpu) ? reuse(*gpu, order, *address) : Reuse::none_kept;
    if (outcome == Reuse::done) return CUDA_SUCCESS;
    go_direct(call);
    const CUresult result = Run::own().note_result(call.forward());
    if (result == CUDA_SUCCESS) add_block(*address, order, outcome == Reuse::none_kept);
    return result;
}

bool keep(const std::shared_ptr<Gpu>& gpu, CUdeviceptr address) {
    const Counting counting;
    count_calls(*gpu);
    if (!gpu->credits.synchronize_unless_capturing()) return false;
    Run::own().note_wait(CUDA_SUCCESS);
    std::unique_lock lock(books().keeping);
    if (std::exchange(books().keeper, gpu) != gpu) {
        std::size_t memory = 0;
        real_driver().device_memory(&memory, gpu->device);
        books().most_bytes = std::min(most_kept_bytes, memory / memory_per_kept_byte);
    }
    static auto* const sweeper = new JobThread("sluice-sweeper");
    if (!std::exchange(books().is_sweeping, true))
        sweeper->post([held = std::make_shared<Counting>()] { sweep(); });
    has_kept_blocks = true;
    const Time now = Clock::now();
    const bool is_kept = with_blocks([&](Blocks& blocks) {
        // Another thread may have freed it too.
        const Block* const block = blocks.find(address);
        const bool is_in_use = block != nullptr && block->address == address && !block->is_kept;
        if (is_in_use) blocks.keep(address, now);
        return is_in_use;
    });
    const std::vector<Block> evicted = evict(now - longest_kept);
    lock.unlock();
    free_really(*gpu, evicted);
    return is_kept;
}

/// Before the real free, after which the address may be another block's.
void forget_block(CUdeviceptr address, bool is_pinned) {
    with_blocks([&](Blocks& blocks) {
        const Block* const block = blocks.find(address);
        if (block != nullptr && block->address == address && block->order.is_pinned == is_pinned &&
            !block->is_kept)
            blocks.erase(address);
    });
}

template <bool IsPinned>
Answer free_block(Call& call, CUdeviceptr address) {
    go_direct(call);
    const std::optional<Block> block = find_block(address);
    if (block && block->recurs && block->address == address && block->order.is_pinned == IsPinned) {
        const std::shared_ptr<Gpu> gpu = find_gpu(real_driver().current());
        if (gpu && is_private(*gpu) && keep(gpu, address)) return CUDA_SUCCESS;
    }
    if (find_kept_block(address)) return CUDA_ERROR_INVALID_VALUE;
    forget_block(address, IsPinned);
    return Run::own().note_result(call.forward());
}

Answer free_on_stream(Call& call, CUdeviceptr address, CUstream stream) {
    forget_block(address, false);
    go_direct(call);
    if (!is_counting && !is_observed()) return std::nullopt;
    return Route(call, stream, false).forward(entries_of_small_call);
}

Answer allocate_on_device(Call& call, CUdeviceptr* address, std::size_t size) {
    return allocate(call, address, {size});
}

/// Such a block is known, and never kept.
Answer allocate_rows(Call& call, CUdeviceptr* address, const std::size_t* pitch, std::size_t /*width*/,
                     std::size_t height) {
    go_direct(call);
    const CUresult result = Run::own().note_result(call.forward());
    const std::shared_ptr<Gpu> gpu = find_gpu(real_driver().current());
    if (result == CUDA_SUCCESS && gpu && gpu->copy_resources != nullptr && *pitch * height > 0)
        add_block(*address, {*pitch * height}, false);
    return result;
}

Answer allocate_with_flags(Call& call, CUdeviceptr* address, std::size_t size, unsigned flags) {
    return allocate(call, address, {size, true, flags});
}

Answer allocate_pinned(Call& call, CUdeviceptr* address, std::size_t size) {
    // No flags, which is not the same to the driver as flags of 0.
    constexpr unsigned unflagged = 1U << 31U;
    return allocate_with_flags(call, address, size, unflagged);
}

constexpr Row allocation_table[] = {
    {"cuMemAlloc", typed<allocate_on_device>, {3020, "cuMemAlloc_v2"}},
    {"cuMemAllocPitch", typed<allocate_rows>, {3020, "cuMemAllocPitch_v2"}},
    {"cuMemAllocHost", typed<allocate_pinned>, {3020, "cuMemAllocHost_v2"}},
    {"cuMemHostAlloc", typed<allocate_with_flags>, {2020, "cuMemHostAlloc"}},
    {"cuMemFree", typed<free_block<false>>, {3020, "cuMemFree_v2"}},
    {"cuMemFreeHost", typed<free_block<true>>, {2000, "cuMemFreeHost"}},
    {"cuMemFreeAsync", typed<free_on_stream>, {11020, "cuMemFreeAsync"}, Shortcut::frees_on_stream, 1},
};

}  // namespace

constinit const std::span<const Row> allocation_rows = allocation_table;

Memory classify(CUdeviceptr address, std::size_t size) {
    const PointerFacts facts = real_driver().facts_of(address);
    if (address == 0 || size == 0 || facts.result != CUDA_SUCCESS) return Memory::other;
    if (facts.type == 0) return Memory::pageable;
    if (facts.is_managed != 0 || !facts.holds(address, size) || facts.context != real_driver().current())
        return Memory::other;
    return facts.type == CU_MEMORYTYPE_DEVICE ? Memory::device : Memory::pinned;
}

bool is_pageable(CUdeviceptr address, std::size_t size) {
    return classify(address, size) == Memory::pageable;
}

[[gnu::hot]] Memory classify_allocated(CUdeviceptr address, std::size_t size) {
    const std::optional<Block> block = find_block(address);
    if (!block || block->is_kept || size == 0 || size > block->order.size - (address - block->address) ||
        (block->order.flags & CU_MEMHOSTALLOC_WRITECOMBINED) != 0)
        return Memory::other;
    return block->order.is_pinned ? Memory::pinned : Memory::device;
}

std::optional<Block> find_kept_block(CUdeviceptr address) {
    const std::optional<Block> block = find_block(address);
    return block && block->is_kept ? block : std::nullopt;
}

std::size_t kept_device_bytes() {
    return with_blocks([](Blocks& blocks) { return blocks.kept_device_bytes(); });
}

void give_back_kept_blocks() {
    std::unique_lock lock(books().keeping);
    const std::shared_ptr<Gpu> keeper = books().keeper;
    const std::vector<Block> evicted = evict(never);
    lock.unlock();
    if (keeper) free_really(*keeper, evicted);
}

void forget_allocations() {
    const std::lock_guard lock(books().keeping);
    books().keeper = nullptr;
    with_blocks([](Blocks& blocks) { blocks = {}; });
}

}  // namespace sluice::shim
