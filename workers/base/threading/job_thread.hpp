#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "workers/base/threading/event_count.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// A helper thread that runs jobs in the order of posting. Any thread may post.
class JobThread {
public:
    using Job = std::function<void()>;

    /// One that `lingers` spins between jobs for as long as a worker would. Any other does while they come
    /// that fast.
    explicit JobThread(const char* name, bool lingers = false);
    JobThread(const JobThread&) = delete;
    JobThread& operator=(const JobThread&) = delete;
    /// Runs what was posted, then joins.
    ~JobThread();

    /// The job is also destroyed on the helper thread. An exception that leaves it is logged.
    void post(Job job);

private:
    void run(bool lingers);

    SpinLock lock_;
    std::deque<Job> jobs_;
    std::atomic<std::size_t> waiting_ = 0;
    std::atomic<bool> stopping_ = false;
    EventCount posted_;
    std::thread thread_;
};

}  // namespace sluice
