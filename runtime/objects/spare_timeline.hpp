#pragma once

#include <mutex>

#include "workers/device/worker.hpp"

namespace sluice::runtime {

/// A hidden timeline that one stream keeps between uses. Each use has it alone. Any thread may use it.
class SpareTimeline {
public:
    /// The kept one, or else a new one. A use queues behind earlier ones, so the kept one serves only if it
    /// is idle or none of them had a higher `rank`.
    Expected<std::shared_ptr<Timeline>> take(Worker& worker, std::uint64_t rank = 0) {
        {
            const std::lock_guard lock(mutex_);
            if (kept_ && (rank >= rank_ || kept_->is_idle())) return std::exchange(kept_, nullptr);
        }
        return worker.open({});
    }

    void put_back(std::shared_ptr<Timeline> timeline, std::uint64_t rank = 0) {
        {
            const std::lock_guard lock(mutex_);
            if (!is_closed_) kept_.swap(timeline);
            rank_ = rank;
        }
        if (timeline) timeline->close();
    }

    void close() {
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        const std::shared_ptr<Timeline> last = std::exchange(kept_, nullptr);
        lock.unlock();
        if (last) last->close();
    }

private:
    std::mutex mutex_;
    std::shared_ptr<Timeline> kept_;
    std::uint64_t rank_ = 0;
    bool is_closed_ = false;
};

}  // namespace sluice::runtime
