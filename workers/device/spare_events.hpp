#pragma once

#include <mutex>
#include <vector>

#include "workers/driver/owned.hpp"

namespace sluice {

/// Events that callers record and the worker waits for. Any thread may use it.
class SpareEvents {
public:
    /// Needs the context current.
    Expected<CUevent> take(const Driver& driver) {
        std::unique_lock lock(mutex_);
        CUevent event = nullptr;
        if (!spare_.empty()) {
            event = spare_.back();
            spare_.pop_back();
            return event;
        }
        spare_.reserve(++created_);
        lock.unlock();
        SLUICE_TRY(driver.check(driver.event_create(&event, CU_EVENT_DISABLE_TIMING), "creating an event"));
        return event;
    }

    /// Makes no driver call, so that it is safe while the process exits.
    void give_back(CUevent event) noexcept {
        const std::lock_guard lock(mutex_);
        spare_.push_back(event);
    }

    /// Needs the context current.
    void drop(const Driver& driver) {
        const std::lock_guard lock(mutex_);
        for (CUevent event : spare_) const OwnedEvent dropped(driver, event);
        spare_.clear();
    }

private:
    std::mutex mutex_;
    std::vector<CUevent> spare_;
    std::size_t created_ = 0;
};

}  // namespace sluice
