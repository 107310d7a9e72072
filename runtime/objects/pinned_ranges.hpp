#pragma once

#include <cstdint>
#include <map>

namespace sluice::runtime {

/// Lists a pinned buffer's host memory, process-wide, for as long as it lives. Commands can read and write
/// such memory, so a download into it has to be delivered before its stream goes on. Any thread may use it.
class PinnedRange {
public:
    PinnedRange(const void* start, std::uint64_t size);
    PinnedRange(const PinnedRange&) = delete;
    PinnedRange& operator=(const PinnedRange&) = delete;
    ~PinnedRange();

    static bool any_overlaps(const void* start, std::uint64_t size);

    /// Each range's start, by its end.
    using Map = std::multimap<std::uintptr_t, std::uintptr_t>;

private:
    Map::iterator entry_;
};

}  // namespace sluice::runtime
