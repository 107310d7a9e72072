#pragma once

#include <atomic>
#include <chrono>

#include "workers/base/platform/clock.hpp"

namespace sluice {

enum class WakeMode { latency, balanced, throughput };

/// Process-wide, and may change at any time.
inline std::atomic<WakeMode> wake_mode = WakeMode::balanced;

/// How long threads spin before they sleep. A wake-up costs the waker 3 microseconds and the sleeper 40.
struct SpinTimes {
    /// A worker or its copier, after its last progress.
    Duration worker;
    /// A thread that waits for a ticket.
    Duration waiter;
    /// A worker, after an application's call. A framework may take hundreds of microseconds over each.
    Duration between_calls;
};

inline SpinTimes spin_times() {
    using namespace std::chrono_literals;
    switch (wake_mode.load()) {
        case WakeMode::latency:
            return {100ms, 100ms, 100ms};
        case WakeMode::throughput:
            return {5us, 0us, 20us};
        default:
            // After 15 ms, the 150 microseconds that a sleeping waiter is late by are 1% of its wait.
            return {100us, 15ms, 1ms};
    }
}

}  // namespace sluice
