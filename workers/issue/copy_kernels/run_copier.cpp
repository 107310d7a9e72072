#include "workers/issue/copy_kernels/run_copier.hpp"

#include "workers/base/threading/spin.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

static_assert(Moves::most == ir::CopyRun::most_transfers);

/// Meant to be ample for an idle GPU. The host device has to wake a thread.
constexpr Duration time_to_start = 40us;
constexpr Duration time_to_start_on_host = 2ms;
constexpr Duration rest_when_full = 10ms;

}  // namespace

void RunCopier::prepare(const Driver& driver) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_tried_, true) || !kernels_.is_ready()) return;
    new (memory_.emplace(sizeof(Offer)).data()) Offer{.open = 0, .report = Offer::copied};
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

Offer::Stage RunCopier::stage() const {
    return static_cast<Offer::Stage>(std::atomic_ref(offer().report).load() - number_);
}

Offer::Stage RunCopier::make_offer(const Driver& driver, ir::CopyRun& run) {
    number_ += Offer::stages;
    OfferedMoves moves{{},
                       reinterpret_cast<std::uint64_t>(&offer()),
                       number_,
                       static_cast<std::uint32_t>(run.sizes().size())};
    for (std::size_t index = 0; index != moves.count; ++index)
        moves.moves.each[index] = {run.destinations()[index], run.sources()[index], run.sizes()[index]};
    std::atomic_ref(offer().report) = number_ + Offer::waiting;
    std::atomic_ref(offer().open) = number_;
    if (kernels_.offer(driver, moves, stream_.get()) != CUDA_SUCCESS)
        std::atomic_ref(offer().report) = number_ + Offer::too_late;
    const auto is_over = [this] { return stage() >= Offer::copied; };
    if (spin_until(is_over, driver.is_host ? time_to_start_on_host : time_to_start)) return stage();

    // The kernel reports that it is running and then looks at this, so one of the two sees the other.
    std::atomic_ref(offer().open) = number_ + Offer::too_late;
    // After a fault it reports nothing more.
    for (Backoff backoff; stage() == Offer::running; backoff.pause()) {
        if (driver.is_stale() || is_fatal(driver.stream_query(stream_.get()))) break;
    }
    return stage();
}

bool RunCopier::try_to_copy(const Driver& driver, ir::CopyRun& run) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !is_prepared_) return false;
    const bool has_copied = stage() >= Offer::copied && make_offer(driver, run) == Offer::copied;
    if (!has_copied) resting_until_ = Clock::now() + rest_when_full;
    return has_copied;
}

}  // namespace sluice
