#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace sluice {

/// Starts every job at once, on an idle thread or else a new one, so that no job waits for another. Threads
/// end when they have been idle for a while. Any thread may post. It must never be destroyed.
class ThreadPool {
public:
    using Job = std::function<void()>;

    explicit ThreadPool(const char* name) : name_(name) {}

    /// Throws, with the job dropped, if no thread can be started. The job itself must not throw.
    void post(Job job);

private:
    void serve();

    const char* name_;
    std::mutex mutex_;
    std::condition_variable posted_;
    std::deque<Job> jobs_;
    /// Threads that are not in a job. There are never fewer of them than jobs.
    std::size_t idle_ = 0;
};

}  // namespace sluice
