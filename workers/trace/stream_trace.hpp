#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "workers/trace/trace.hpp"

namespace sluice {

class Timeline;
struct Equipment;

namespace trace {

/// One stream's two tracks: its batches, and the spells for which it is parked. Worker only.
class StreamTrace {
public:
    explicit StreamTrace(const Timeline& timeline) : timeline_(timeline) {}

    /// A turn has issued the commands from `first` up to the track's next, or a piece of that one. The batch
    /// is not yet filed. The turn has a `begin` only if it was traced, and `work_began` is set if an
    /// errand did the issuing.
    void note_issued(std::uint64_t first, std::optional<Time> begin, Time work_began);
    /// The stream's oldest batch that had not finished on the GPU has.
    void note_finished();
    /// A turn has issued nothing.
    void note_stuck(const Equipment& equipment, bool is_held_up);

private:
    struct Slice {
        Event event;
        std::string names;
        /// The file that has its beginning, and its NVTX range.
        std::uint32_t file = 0;
        std::optional<std::uint64_t> range{};
    };

    void begin_slice(Slice& slice, Time begin);
    void end_slice(std::optional<Slice>& slice, Time end);

    const Timeline& timeline_;
    std::uint32_t named_in_ = 0;
    Time last_end_;
    /// One for each batch that has not finished, of which the GPU has begun only the first. Those that were
    /// not traced have none.
    std::deque<std::optional<Slice>> batches_;
    std::optional<Slice> parked_;
};

}  // namespace trace
}  // namespace sluice
