#pragma once

#include <atomic>
#include <cstdint>

#include "workers/base/hooks.hpp"
#include "workers/base/platform/thread.hpp"

namespace sluice {

/// Lets any threads sleep until a condition on atomics holds; notifying costs one load while none does.
/// Change the condition with a sequentially consistent store, then notify.
class EventCount {
public:
    /// False if the deadline came first.
    template <class Predicate>
    bool wait(Predicate done, Time deadline) {
        ++sleepers_;
        bool satisfied = false;
        while (true) {
            const std::uint32_t epoch = epoch_;
            hook::point("wait.look");
            satisfied = done();
            if (satisfied || has_passed(deadline)) break;
            hook::point("wait.sleep");
            platform::sleep_on(epoch_, epoch, deadline);
        }
        --sleepers_;
        return satisfied;
    }

    void notify() {
        if (sleepers_ == 0) return;
        hook::point("notify.wake");
        ++epoch_;
        platform::wake_all_on(epoch_);
    }

private:
    std::atomic<std::uint32_t> sleepers_ = 0;
    std::atomic<std::uint32_t> epoch_ = 0;
};

/// A flag that is set once and can be waited for.
class Latch {
public:
    void set() {
        set_ = true;
        changed_.notify();
    }
    [[nodiscard]] bool is_set() const { return set_; }
    bool wait(Time deadline) {
        return changed_.wait([this] { return set_.load(); }, deadline);
    }

private:
    std::atomic<bool> set_ = false;
    EventCount changed_;
};

}  // namespace sluice
