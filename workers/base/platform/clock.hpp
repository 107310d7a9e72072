#pragma once

#include <chrono>

namespace sluice {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Time = Clock::time_point;

/// Deadlines that never come, and that have always passed.
inline constexpr Time never = Time::max();
inline constexpr Time at_once = Time::min();

/// A negative timeout has no limit.
inline Time deadline_after(Duration timeout) {
    if (timeout < Duration::zero()) return never;
    if (timeout == Duration::zero()) return at_once;
    const Time now = Clock::now();
    return timeout < never - now ? now + timeout : never;
}

inline bool has_passed(Time deadline) {
    return deadline == at_once || (deadline != never && Clock::now() >= deadline);
}

}  // namespace sluice
