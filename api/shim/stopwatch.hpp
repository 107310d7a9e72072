#pragma once

#include <atomic>

#include "runtime/process/settings.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::shim {

/// Whether a report or a trace wants to know where the program's time goes.
inline bool is_observed() { return runtime::wants_report || trace::is_on(); }

/// When the program's first launch or copy returned, and its latest timed call. Start-up is no part of a
/// report.
inline std::atomic<Time> work_began = never;
inline std::atomic<Time> work_ended{};

/// Sums the time of some calls. Any thread may use it.
class Stopwatch {
public:
    /// Counts one that began then and has just ended. False if it was part of start-up.
    bool add(Time began) {
        if (began < work_began.load()) return false;
        const Time now = Clock::now();
        work_ended = now;
        ticks_ += (now - began).count();
        ++count_;
        return true;
    }

    [[nodiscard]] std::uint64_t count() const { return count_; }
    [[nodiscard]] Duration time() const { return Duration(ticks_); }

private:
    std::atomic<std::uint64_t> count_ = 0;
    std::atomic<Duration::rep> ticks_ = 0;
};

inline std::atomic<std::uint64_t> reused_blocks = 0;
inline std::atomic<std::uint64_t> large_copies = 0;

/// For room in the queue.
inline Stopwatch room_waits;

}  // namespace sluice::shim
