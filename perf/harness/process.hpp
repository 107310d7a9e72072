// What the operating system says about this process.
#pragma once

#include <ctime>
#include <functional>

namespace sluice::perf {

/// The CPU time of the whole process, or of one thread.
class CpuClock {
public:
    static CpuClock of_process() { return CpuClock(CLOCK_PROCESS_CPUTIME_ID); }

    static CpuClock of_this_thread() { return CpuClock(CLOCK_THREAD_CPUTIME_ID); }
    /// Throws if Sluice has no worker running.
    static CpuClock of_worker();

    /// The share of one core that is used while the calling thread does `activity`.
    [[nodiscard]] double share_during(const std::function<void()>& activity) const;

private:
    explicit CpuClock(clockid_t id) : id_(id) {}

    [[nodiscard]] double seconds_used() const;

    clockid_t id_;
};

double resident_bytes();

/// Ends the process with a failure unless it is called again in good time, so that a hang frees the GPU.
void feed_watchdog();

}  // namespace sluice::perf
