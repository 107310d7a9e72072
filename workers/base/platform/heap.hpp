#pragma once

#include <new>
#include <utility>

#include "workers/base/platform/thread.hpp"

namespace sluice::platform {

/// For work that cannot be left half done. While one lives, this thread waits out an exhausted heap, where it
/// would throw std::bad_alloc. A request for over a megabyte, which may never be granted, still throws.
/// Sluice's own threads always have one, except in users' code.
class WaitForMemory {
public:
    explicit WaitForMemory(Time until) : previous_(std::exchange(deadline, until)) {}
    explicit WaitForMemory(bool waits = true) : WaitForMemory(waits ? never : at_once) {}
    WaitForMemory(const WaitForMemory&) = delete;
    WaitForMemory& operator=(const WaitForMemory&) = delete;
    ~WaitForMemory() { deadline = previous_; }

    /// After a failed allocation: returns when it is worth another try, or throws.
    static void pause_or_throw() {
        if (has_passed(deadline)) throw std::bad_alloc();
        sleep_for(std::chrono::milliseconds(1));
    }

private:
    static inline thread_local Time deadline = at_once;
    Time previous_;
};

}  // namespace sluice::platform
