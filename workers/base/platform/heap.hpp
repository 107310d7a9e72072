#pragma once

#include <utility>
#include "workers/base/platform/thread.hpp"

namespace sluice::platform {

/// For work that cannot be left half done. While one lives, this thread waits out an exhausted heap, where it
/// would throw std::bad_alloc. A request for over a megabyte, which may never be granted, still throws.
/// Sluice's own threads always have one, except in users' code.
class WaitForMemory {
public:
    explicit WaitForMemory(bool waits = true) : previous_(std::exchange(is_on, waits)) {}
    WaitForMemory(const WaitForMemory&) = delete;
    WaitForMemory& operator=(const WaitForMemory&) = delete;
    ~WaitForMemory() { is_on = previous_; }

    /// After a failed allocation: returns when it is worth another try, or throws.
    static void pause_or_throw() {
        if (!is_on) throw std::bad_alloc();
        sleep_for(std::chrono::milliseconds(1));
    }

private:
    static inline thread_local bool is_on = false;

    bool previous_;
};

}  // namespace sluice::platform
