#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "workers/base/platform/thread.hpp"

namespace sluice {

/// Two lines, because processors fetch them in pairs.
inline constexpr std::size_t cache_line = 128;

/// Paces a wait for another thread to leave a short section. It escalates, because that thread may have been
/// preempted, perhaps by this one at a higher priority.
class Backoff {
public:
    void pause() {
        ++count_;
        if (count_ < 64 && platform::has_several_cores()) {
            platform::relax();
        } else if (count_ < 128) {
            std::this_thread::yield();
        } else {
            platform::sleep_for(std::chrono::microseconds(20));
        }
    }

private:
    std::uint64_t count_ = 0;
};

/// For sections of a few instructions on the submit path, where sleeping on a mutex would cost microseconds.
class SpinLock {
public:
    void lock() {
        for (Backoff backoff; locked_.exchange(true);) {
            while (locked_) backoff.pause();
        }
    }
    /// Release: pairs with the exchange in lock().
    void unlock() { locked_.store(false, std::memory_order_release); }
    [[nodiscard]] bool is_locked() const { return locked_; }

private:
    std::atomic<bool> locked_ = false;
};

/// Polls `done` for `length` at most. It yields now and then, in case the awaited thread needs this core.
template <class Predicate>
bool spin_until(Predicate done, Duration length, Time deadline = never) {
    if (done()) return true;
    if (length == Duration::zero() || deadline == at_once || !platform::has_several_cores()) return false;
    constexpr auto yield_interval = std::chrono::microseconds(20);
    Time yielded = Clock::now();
    deadline = std::min(deadline, yielded + length);
    while (!done()) {
        platform::relax();
        const Time now = Clock::now();
        if (now >= deadline) return false;
        if (now - yielded > yield_interval) {
            std::this_thread::yield();
            yielded = now;
        }
    }
    return true;
}

}  // namespace sluice
