#include "workers/stream/branches.hpp"

#include "workers/base/platform/heap.hpp"
#include "workers/stream/timeline.hpp"

namespace sluice {

Status Branches::open(const Timeline& trunk) {
    const platform::WaitForMemory patient;
    TimelineOptions options;
    options.capacity = 8 * hand;
    options.priority = trunk.options.priority;
    options.batching = trunk.options.batching;

    // Opened without the lock, which the worker takes to close them.
    std::array<std::shared_ptr<Timeline>, count> fresh;
    Status status;
    for (std::size_t index = 0; index < count && status.ok(); ++index) {
        auto opened = trunk.hub().open(options);
        status = opened.status();
        fresh[index] = std::move(*opened);
    }
    {
        const std::lock_guard lock(mutex_);
        if (status.ok() && !is_open_ && !is_closed_) {
            timelines_.swap(fresh);
            is_open_ = true;
        }
    }
    for (const auto& unwanted : fresh) {
        if (unwanted) unwanted->close();
    }
    return status;
}

void Branches::close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    for (const auto& branch : opened()) branch->close();
}

}  // namespace sluice
