#include "workers/stream/waived_waits.hpp"

#include "workers/stream/timeline.hpp"

namespace sluice {
namespace {

/// Past this, cancelled waits hold the stream rather than take more memory.
constexpr std::size_t most_waivers = 4096;

}  // namespace

bool WaivedWaits::waive(std::uint64_t wait, Timeline& target, std::uint64_t awaited) {
    are_met(wait);
    const std::lock_guard lock(mutex_);
    if (wait <= enforced_through_ || waivers_.size() >= most_waivers) return false;
    waivers_.push_back({wait, target.weak_from_this(), awaited});
    is_empty_ = false;
    return true;
}

bool WaivedWaits::enforce(std::uint64_t last) {
    {
        const std::lock_guard lock(mutex_);
        enforced_through_ = std::max(enforced_through_, last);
    }
    return are_met(last);
}

bool WaivedWaits::are_met(std::uint64_t last) {
    while (!is_empty_) {
        std::unique_lock lock(mutex_);
        if (waivers_.empty() || waivers_.front().wait > last) break;
        const Waiver oldest = waivers_.front();
        // Other streams are asked without the lock. That ends, because a wait is always for an earlier
        // command.
        lock.unlock();
        const std::shared_ptr<Timeline> target = oldest.target.lock();
        if (target && !target->has_run_through(oldest.awaited)) return false;
        lock.lock();
        if (!waivers_.empty() && waivers_.front().wait == oldest.wait) waivers_.erase(waivers_.begin());
        is_empty_ = waivers_.empty();
    }
    return true;
}

}  // namespace sluice
