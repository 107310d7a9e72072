#include "workers/base/threading/job_thread.hpp"

#include "workers/base/log.hpp"
#include "workers/base/threading/wake_mode.hpp"

namespace sluice {

JobThread::JobThread(const char* name, bool lingers)
    : thread_(platform::start_thread(name, [this, lingers] { run(lingers); })) {}

JobThread::~JobThread() {
    stopping_ = true;
    posted_.notify();
    thread_.join();
}

void JobThread::post(Job job) {
    {
        const std::lock_guard lock(lock_);
        jobs_.push_back(std::move(job));
    }
    ++waiting_;
    posted_.notify();
}

void JobThread::run(bool lingers) {
    const auto called = [this] { return waiting_ > 0 || stopping_; };
    posted_.wait(called, never);
    for (bool is_busy = false; waiting_ > 0;) {
        try {
            Job job;
            {
                const std::lock_guard lock(lock_);
                job = std::move(jobs_.front());
                jobs_.pop_front();
            }
            --waiting_;
            job();
        } catch (const std::exception& error) {
            log::write(log::Level::error, "an exception left a job or callback: ", error.what());
        } catch (...) {
            log::write(log::Level::error, "an exception left a job or callback");
        }
        const Time began = Clock::now();
        if (!(lingers || is_busy) || !spin_until(called, spin_times().worker)) posted_.wait(called, never);
        is_busy = Clock::now() - began < spin_times().worker;
    }
}

}  // namespace sluice
