#include "runtime/objects/pinned_ranges.hpp"

#include <mutex>

#include "workers/base/threading/spin.hpp"

namespace sluice::runtime {
namespace {

SpinLock ranges_lock;

PinnedRange::Map& ranges() {
    static auto* const map = new PinnedRange::Map;
    return *map;
}

}  // namespace

PinnedRange::PinnedRange(const void* start, std::uint64_t size) {
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    const std::lock_guard lock(ranges_lock);
    entry_ = ranges().emplace(first + size, first);
}

PinnedRange::~PinnedRange() {
    const std::lock_guard lock(ranges_lock);
    ranges().erase(entry_);
}

bool PinnedRange::any_overlaps(const void* start, std::uint64_t size) {
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    const std::lock_guard lock(ranges_lock);
    // Pinned ranges do not overlap one another, so only the next to end can be the one.
    const auto next = ranges().upper_bound(first);
    return next != ranges().end() && next->second < first + size;
}

}  // namespace sluice::runtime
