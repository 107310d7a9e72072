#include "workers/base/threading/thread_pool.hpp"

#include "workers/base/platform/thread.hpp"

namespace sluice {
namespace {

/// Libraries set up per-thread state on first use, so a periodic caller should keep its thread.
constexpr std::chrono::seconds idle_lifetime{10};

}  // namespace

void ThreadPool::post(Job job) {
    const std::lock_guard lock(mutex_);
    if (idle_ <= jobs_.size()) {
        platform::start_thread(name_, [this] { serve(); }).detach();
        ++idle_;
    }
    jobs_.push_back(std::move(job));
    posted_.notify_one();
}

void ThreadPool::serve() {
    std::unique_lock lock(mutex_);
    while (posted_.wait_for(lock, idle_lifetime, [this] { return !jobs_.empty(); })) {
        Job job = std::move(jobs_.front());
        jobs_.pop_front();
        --idle_;
        lock.unlock();
        job();
        job = nullptr;
        lock.lock();
        ++idle_;
    }
    --idle_;
}

}  // namespace sluice
