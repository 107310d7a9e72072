#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "workers/base/trace/trace.hpp"

namespace sluice {

class Issuer;
class Timeline;
struct DeviceResources;

/// One stream's two tracks: its batches, and the spells for which it is parked.
class StreamTrace {
public:
    explicit StreamTrace(const Timeline& timeline) : timeline_(timeline) {}

    /// A turn has issued the commands from `first` up to the track's next, or a piece of that one. The batch
    /// is not yet filed. The turn has a `begin` only if it was traced.
    void note_issued(const Issuer& issuer, std::uint64_t first, std::optional<Time> begin);
    /// The stream's oldest batch that had not finished on the GPU has.
    void note_finished();
    /// A turn has issued nothing.
    void note_stuck(const DeviceResources& resources, const Issuer& issuer, bool is_held_up);

private:
    struct Slice {
        trace::Event event;
        std::string names;
        /// The file that has its beginning, and its NVTX range.
        std::uint32_t file = 0;
        std::optional<std::uint64_t> range{};
    };

    void begin_slice(Slice& slice, Time begin);
    void end_slice(std::optional<Slice>& slice, Time end);

    const Timeline& timeline_;
    std::uint32_t named_in_ = 0;
    /// One for each batch that has not finished, of which the GPU has begun only the first. Those that were
    /// not traced have none.
    std::deque<std::optional<Slice>> batches_;
    std::optional<Slice> parked_;
};

}  // namespace sluice
