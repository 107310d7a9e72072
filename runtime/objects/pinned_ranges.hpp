#pragma once

#include <map>
#include <mutex>

#include "ir/region.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice::runtime {

/// Lists a pinned buffer's host memory, process-wide, for as long as it lives. Commands can read and write
/// such memory, so a download into it has to be delivered before its stream goes on. Any thread may use it.
class PinnedRange {
public:
    PinnedRange(const void* start, std::uint64_t size) {
        const auto first = reinterpret_cast<ir::Address>(start);
        const std::lock_guard guard(lock);
        entry_ = starts_by_end->emplace(first + size, first);
    }
    PinnedRange(const PinnedRange&) = delete;
    PinnedRange& operator=(const PinnedRange&) = delete;
    ~PinnedRange() {
        const std::lock_guard guard(lock);
        starts_by_end->erase(entry_);
    }

    static bool any_overlaps(const ir::Region& region) {
        const std::lock_guard guard(lock);
        // Pinned ranges do not overlap one another, so only the next to end can be the one.
        const auto next = starts_by_end->upper_bound(region.start);
        return next != starts_by_end->end() && next->second < region.end();
    }

private:
    using Map = std::multimap<ir::Address, ir::Address>;

    static inline SpinLock lock;
    static inline Map* const starts_by_end = new Map;
    Map::iterator entry_;
};

}  // namespace sluice::runtime
