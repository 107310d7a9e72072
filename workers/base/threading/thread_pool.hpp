#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "workers/base/platform/thread.hpp"
#include "workers/base/threading/spin.hpp"
#include "workers/base/threading/wake_mode.hpp"

namespace sluice {

/// Starts every job at once, on an idle thread or else a new one, so that no job waits for another. Any
/// thread may post. It must never be destroyed.
class ThreadPool {
public:
    explicit ThreadPool(const char* name) : name_(name) {}

    /// Throws, with the job dropped, if no thread can be started. The job itself must not throw.
    void post(std::function<void()> job) {
        const std::lock_guard lock(mutex_);
        if (idle_ <= jobs_.size()) {
            platform::start_thread(name_, [this] { serve(); }).detach();
            ++idle_;
        }
        jobs_.push_back(std::move(job));
        ++posts_;
        posted_.notify_one();
    }

private:
    /// Libraries set up per-thread state on first use, so a periodic caller should keep its thread.
    static constexpr std::chrono::seconds idle_lifetime{10};

    void serve() {
        std::unique_lock lock(mutex_);
        for (Time ended{}; posted_.wait_for(lock, idle_lifetime, [this] { return !jobs_.empty(); });) {
            std::function<void()> job = std::move(jobs_.front());
            jobs_.pop_front();
            --idle_;
            lock.unlock();
            const bool is_busy = !has_passed(ended + 2 * spin_times().worker);
            std::exchange(job, nullptr)();
            ended = Clock::now();
            lock.lock();
            ++idle_;
            // While jobs come this fast, a wake-up would be much of each one's time.
            if (const std::uint64_t seen = posts_; is_busy && jobs_.empty()) {
                lock.unlock();
                spin_until([&] { return posts_ != seen; }, spin_times().worker);
                lock.lock();
            }
        }
        --idle_;
    }

    const char* name_;
    std::mutex mutex_;
    std::condition_variable posted_;
    std::deque<std::function<void()>> jobs_;
    /// Threads that are not in a job. There are never fewer of them than jobs.
    std::size_t idle_ = 0;
    std::atomic<std::uint64_t> posts_ = 0;
};

}  // namespace sluice
