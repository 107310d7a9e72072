#pragma once

#include <memory>
#include <vector>

#include "workers/stream/timeline.hpp"

namespace sluice::runtime {

/// The host memory that a client's commands have yet to write. An upload captures its source at once, so one
/// that reads such memory would silently get the old bytes. Any thread may use it.
class PendingWrites {
public:
    PendingWrites() { writes_.reserve(64); }

    /// Calls `submit`, which returns a command's number or 0, and remembers that the command writes these
    /// regions.
    template <class Submit>
    std::uint64_t submit_writing(std::span<const ir::Region> regions, Timeline& timeline, Submit submit) {
        if (regions.empty()) return submit();
        const std::lock_guard lock(lock_);
        make_room(regions.size());
        const std::uint64_t number = submit();
        for (const ir::Region& region : regions) {
            if (number == 0 || region.size == 0) continue;
            writes_.push_back({region, timeline.shared_from_this(), number});
            cover(region);
            is_empty_ = false;
        }
        return number;
    }

    Status check_readable(const ir::Region& source);

    void clear();

private:
    struct Write {
        ir::Region region;
        std::shared_ptr<Timeline> timeline;
        std::uint64_t number;

        [[nodiscard]] bool has_ended() const { return timeline->completed() >= number; }
    };

    void make_room(std::size_t count);
    void prune();
    void cover(const ir::Region& region);

    SpinLock lock_;
    std::vector<Write> writes_;
    /// All of them lie between these, which spares most uploads of a deep pipeline the search.
    ir::Address lowest_ = UINT64_MAX;
    ir::Address highest_ = 0;
    std::atomic<bool> is_empty_ = true;
};

}  // namespace sluice::runtime
