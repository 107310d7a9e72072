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

    /// A turn that began at `begin` has issued the commands from `first` up to the track's next, or a piece
    /// of that one. The batch is not yet filed.
    void note_issued(std::uint64_t first, Time begin);
    /// The stream's oldest batch that had not finished on the GPU has.
    void note_finished();
    /// A turn has issued nothing.
    void note_stuck(const Equipment& equipment, bool is_held_up);

private:
    struct Slice {
        Event event;
        std::string names;
        std::optional<std::uint64_t> range;
    };

    Slice begin_slice(Event event, std::string names) const;
    void end_slice(Slice& slice, Time end);

    const Timeline& timeline_;
    std::uint32_t named_in_ = 0;
    /// One for each batch that has not finished. Those from before tracing began have none.
    std::deque<std::optional<Slice>> batches_;
    Time last_finish_;
    std::optional<Slice> parked_;
};

}  // namespace trace
}  // namespace sluice
