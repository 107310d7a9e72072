// WaitOnAddress times out only at a tick of the system's clock, 15.6 ms apart, and the worker sleeps for less
// than a millisecond. So the last stretch before a deadline is slept on a high-resolution timer and an event.
#include <windows.h>

#include <algorithm>
#include <mutex>
#include <new>

#include "workers/base/platform/thread.hpp"

namespace sluice::platform {
namespace {

constexpr std::chrono::milliseconds clock_tick{16};
constexpr std::chrono::milliseconds longest_coarse_sleep = std::chrono::hours(1);
/// CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which Windows 10 gained in 2018.
constexpr DWORD high_resolution = 2;

using TimerTicks = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;

/// Lent to a thread for one sleep. There are as many as ever slept at once.
struct Alarm {
    HANDLE woken;
    HANDLE timer;
    Alarm* next;
    /// What its thread sleeps on, or null while it is free.
    const void* word;
};

/// Any thread may use it. It has no destructor, and takes nothing from a thread that may be ending.
class Alarms {
public:
    /// Null if the system is out of handles or memory.
    Alarm* take(const void* word) {
        const std::lock_guard guard(*this);
        Alarm* alarm = first_;
        while (alarm != nullptr && alarm->word != nullptr) alarm = alarm->next;
        if (alarm == nullptr) alarm = add();
        if (alarm == nullptr) return nullptr;
        alarm->word = word;
        ++taken_;
        return alarm;
    }

    void give_back(Alarm& alarm) {
        const std::lock_guard guard(*this);
        alarm.word = nullptr;
        --taken_;
    }

    /// The word has changed. Either this sees the sleeper counted, or the sleeper sees the new value.
    void wake(const void* word) {
        if (taken_ == 0) return;
        const std::lock_guard guard(*this);
        for (const Alarm* alarm = first_; alarm != nullptr; alarm = alarm->next) {
            if (alarm->word == word) SetEvent(alarm->woken);
        }
    }

    void lock() { AcquireSRWLockExclusive(&lock_); }
    void unlock() { ReleaseSRWLockExclusive(&lock_); }

private:
    Alarm* add() {
        HANDLE woken = CreateEventW(nullptr, FALSE, FALSE, nullptr);
        HANDLE timer = CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS);
        if (timer == nullptr) timer = CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS);
        if (woken != nullptr && timer != nullptr) {
            if (auto* made = new (std::nothrow) Alarm{woken, timer, first_, nullptr}) return first_ = made;
        }
        for (HANDLE handle : {woken, timer}) {
            if (handle != nullptr) CloseHandle(handle);
        }
        return nullptr;
    }

    SRWLOCK lock_ = SRWLOCK_INIT;
    Alarm* first_ = nullptr;
    std::atomic<std::size_t> taken_ = 0;
};

constinit Alarms alarms;

void sleep_coarsely(std::atomic<std::uint32_t>& word, std::uint32_t expected, DWORD milliseconds) {
    WaitOnAddress(&word, &expected, sizeof expected, milliseconds);
}

void sleep_precisely(std::atomic<std::uint32_t>& word, std::uint32_t expected, Duration length) {
    Alarm* const alarm = alarms.take(&word);
    if (alarm == nullptr) return sleep_coarsely(word, expected, 1);
    // A negative time is relative.
    const LARGE_INTEGER due{.QuadPart = -std::chrono::ceil<TimerTicks>(length).count()};
    if (word == expected && SetWaitableTimer(alarm->timer, &due, 0, nullptr, nullptr, FALSE) != 0) {
        const HANDLE either[] = {alarm->woken, alarm->timer};
        WaitForMultipleObjects(2, either, FALSE, INFINITE);
    }
    alarms.give_back(*alarm);
}

}  // namespace

void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, Time deadline) {
    if (deadline == at_once) return;
    if (deadline == never) return sleep_coarsely(word, expected, INFINITE);
    const Duration left = deadline - Clock::now();
    if (left > 2 * clock_tick) {
        const auto most = std::chrono::floor<std::chrono::milliseconds>(left) - clock_tick;
        sleep_coarsely(word, expected, static_cast<DWORD>(std::min(most, longest_coarse_sleep).count()));
    } else if (left > Duration::zero()) {
        sleep_precisely(word, expected, left);
    }
}

void wake_all_on(std::atomic<std::uint32_t>& word) {
    WakeByAddressAll(&word);
    alarms.wake(&word);
}

void sleep_for(Duration length) {
    std::atomic<std::uint32_t> unchanging = 0;
    for (const Time deadline = deadline_after(std::max(length, Duration::zero())); !has_passed(deadline);)
        sleep_on(unchanging, 0, deadline);
}

}  // namespace sluice::platform
