#pragma once

#include <shared_mutex>

#include "workers/base/threading/delegation.hpp"
#include "workers/stream/completion.hpp"
#include "workers/stream/intake.hpp"
#include "workers/stream/staging/staging.hpp"

namespace sluice {

struct TimelineOptions;

/// What the streams of one worker share on their way to being issued. Any thread may use it.
class StreamHub {
public:
    StreamHub(const StreamHub&) = delete;
    StreamHub& operator=(const StreamHub&) = delete;

    virtual Expected<std::shared_ptr<Timeline>> open(const TimelineOptions& options) = 0;
    /// Called when the free that closes the timeline has retired, on whichever thread notices that last.
    virtual void forget(Timeline& timeline) = 0;

    /// Calls `push` only if the worker is certain to see the result.
    template <class Push>
    bool unless_stopped(Push push) {
        const std::shared_lock lock(stopping_mutex_);
        if (!is_stopping_) push();
        return !is_stopping_;
    }

    [[nodiscard]] bool is_stopping() const { return is_stopping_; }
    [[nodiscard]] const Context& context() const { return context_; }

    Doorbell doorbell;
    Delegation delegation;
    /// Set while the worker looks only at its doorbell, for a few microseconds, because callers are attending
    /// to all its streams.
    alignas(cache_line) std::atomic<bool> is_standing_back = false;
    /// Set while more streams are in use than there are hardware queues. A call that has to wait for its
    /// stream's last one then holds up other streams.
    std::atomic<bool> shares_queues = false;
    CommandQueue queue{doorbell};
    Intake intake{queue};
    Staging staging;
    CompletionCounterPool completion_counters;
    EventPool events;

protected:
    StreamHub() = default;
    ~StreamHub() = default;

    Context context_;
    /// Shared by calls that need the driver resources, or the worker's thread, to stay.
    std::shared_mutex stopping_mutex_;
    std::atomic<bool> is_stopping_ = false;
};

}  // namespace sluice
