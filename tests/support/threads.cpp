#include "support/threads.hpp"

#include <ctime>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace sluice::test {

bool has_several_cores() {
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores) > 1;
#endif
    return std::thread::hardware_concurrency() > 1;
}

void on_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
    std::vector<std::future<void>> threads(count);
    for (std::size_t i = 0; i != count; ++i) threads[i] = std::async(std::launch::async, std::cref(body), i);
    for (std::future<void>& thread : threads) thread.get();
}

void on_new_thread(const std::function<void()>& body) { std::async(std::launch::async, body).get(); }

PoolThread::PoolThread() : thread_([this] { serve(); }) {}

PoolThread::~PoolThread() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void PoolThread::run(std::function<void()> job) {
    std::packaged_task<void()> task(std::move(job));
    std::future<void> done = task.get_future();
    {
        const std::lock_guard lock(mutex_);
        job_ = std::move(task);
    }
    changed_.notify_one();
    done.get();
}

void PoolThread::serve() {
    for (;;) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return stopping_ || job_.valid(); });
        if (stopping_) return;
        std::packaged_task<void()> job = std::exchange(job_, {});
        lock.unlock();
        job();
    }
}

bool is_asleep(pid_t thread) {
    std::string status;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
    return status.find(") S ") != std::string::npos;
}

std::chrono::nanoseconds cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace sluice::test
