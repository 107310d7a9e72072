#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "workers/stream/timeline.hpp"

namespace sluice {

/// Submits a free to each timeline, and runs and destroys `action` when all have got there: here, or on a
/// worker. The caller must be waiting for memory.
inline void after_submitted_work(std::vector<std::shared_ptr<Timeline>> timelines, ir::Free::What what,
                                 std::function<void()> action) {
    struct Countdown final : Attachment {
        void release() noexcept override {
            if (--remaining > 0) return;
            action();
            delete this;
        }

        std::vector<std::shared_ptr<Timeline>> timelines;
        std::function<void()> action;
        std::atomic<std::size_t> remaining = 0;
    };

    auto* countdown = new Countdown;
    countdown->remaining = timelines.size() + 1;
    countdown->timelines = std::move(timelines);
    countdown->action = std::move(action);
    for (const auto& timeline : countdown->timelines) timeline->submit_free(what, countdown);
    countdown->release();
}

}  // namespace sluice
