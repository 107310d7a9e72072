#include "workers/issue/copy_kernels/run_copier.hpp"

#include "workers/base/hooks.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

static_assert(Moves::most == ir::CopyRun::most_transfers);

/// On an idle H100, every block has begun after 8 microseconds. The host device has to wake a thread.
constexpr Duration time_to_start = 40us;
constexpr Duration time_to_start_on_host = 2ms;
constexpr Duration rest_when_full = 10ms;

}  // namespace

void RunCopier::prepare(const Driver& driver) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_tried_, true) || !kernels_.is_ready()) return;
    new (memory_.emplace(sizeof(Offer)).data()) Offer{};
    CUdeviceptr address = 0;
    CUstream stream = nullptr;
    if (!pin(driver, memory_->data(), memory_->size(), pinning_, address).ok() ||
        driver.stream_create(&stream, CU_STREAM_NON_BLOCKING, 0) != CUDA_SUCCESS)
        return;
    stream_ = OwnedStream(driver, stream);
    is_prepared_ = true;
}

void RunCopier::drop() {
    const std::lock_guard lock(mutex_);
    has_tried_ = true;
    is_prepared_ = false;
    stream_ = {};
    pinning_ = {};
}

Offer::Stage RunCopier::stage_of(std::size_t block) const {
    const std::uint32_t report = std::atomic_ref(offer().reports[block]).load();
    return report - number_ < Offer::stages ? static_cast<Offer::Stage>(report - number_) : Offer::waiting;
}

bool RunCopier::is_any_block(Offer::Stage stage) const {
    for (std::size_t block = 0; block != blocks_; ++block) {
        if (stage_of(block) == stage) return true;
    }
    return false;
}

void RunCopier::copy(const Driver& driver, ir::CopyRun& run) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !is_prepared_) return;
    const auto is_over = [this] { return !is_any_block(Offer::waiting) && !is_any_block(Offer::running); };
    if (!is_over()) {
        resting_until_ = Clock::now() + rest_when_full;
        return;
    }

    number_ += Offer::stages;
    blocks_ = run.sizes().size();
    OfferedMoves moves{{}, reinterpret_cast<std::uint64_t>(&offer()), number_};
    for (std::size_t block = 0; block != blocks_; ++block) {
        moves.moves.each[block] = {run.destinations()[block], run.sources()[block], run.sizes()[block]};
        offer().reports[block] = number_ + Offer::waiting;
    }
    std::atomic_ref(offer().open) = number_;
    if (kernels_.offer(driver, moves, blocks_, stream_.get()) != CUDA_SUCCESS) blocks_ = 0;
    spin_until(is_over, driver.is_host ? time_to_start_on_host : time_to_start);

    // A block reports that it is running and then looks at this, so one of the two sees the other.
    std::atomic_ref(offer().open) = number_ + 1;
    hook::point("offer.withdrawn");
    // A block that has faulted reports nothing more.
    for (Backoff backoff; is_any_block(Offer::running); backoff.pause()) {
        if (driver.is_stale() || is_fatal(driver.stream_query(stream_.get()))) break;
    }
    run.erase_if([this](std::size_t block) { return block < blocks_ && stage_of(block) == Offer::copied; });
    if (!run.sizes().empty()) resting_until_ = Clock::now() + rest_when_full;
}

}  // namespace sluice
