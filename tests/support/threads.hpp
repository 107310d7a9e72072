#pragma once

// Catch2's assertions are not thread-safe. Other threads hand back values and exceptions instead.

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace sluice::test {

[[nodiscard]] bool has_several_cores();

// Runs body(0) to body(count - 1) at once, each on a new thread, and rethrows what any of them threw.
void on_threads(std::size_t count, const std::function<void(std::size_t)>& body);
void on_new_thread(const std::function<void()>& body);

// A long-lived thread that does one job at a time for its owner, as a thread of a pool would.
class PoolThread {
public:
    PoolThread();
    ~PoolThread();
    PoolThread(const PoolThread&) = delete;
    PoolThread& operator=(const PoolThread&) = delete;

    // Returns, or throws, when the job has.
    void run(std::function<void()> job);

private:
    void serve();

    std::mutex mutex_;
    std::condition_variable changed_;
    std::packaged_task<void()> job_;
    bool stopping_ = false;
    std::thread thread_;
};

// Whether the system has put a thread of this process to sleep.
[[nodiscard]] bool is_asleep(pid_t thread);

// Of all threads of the process.
[[nodiscard]] std::chrono::nanoseconds cpu_time();

}  // namespace sluice::test
