#pragma once

#include <optional>

#include "runtime/objects/allowance.hpp"
#include "runtime/objects/client.hpp"
#include "runtime/objects/spare_timeline.hpp"

namespace sluice::runtime {

enum class WhenFull { block, time_out, refuse };

struct StreamOptions {
    int priority = 0;
    /// Zero, like no batching mode, means as configured.
    std::uint32_t capacity = 0;
    std::optional<BatchingMode> batching;
    WhenFull when_full = WhenFull::block;
    Duration timeout{};
    /// Zero for none.
    std::uint32_t group_limit = 0;
    /// If set, says whether to give up a wait for room.
    std::function<bool()> gives_up{};
};

/// Each takes two entries of the hardware queues, which the worker's budget does not know of.
inline constexpr std::uint32_t most_event_waits = 32;
inline constexpr std::uint64_t most_table_bytes = std::uint64_t{64} << 20U;

/// A timeline with an owner and a policy. Its handle outlives its closing, for its tickets' sake.
struct Stream : Object {
    static constexpr Kind kind = Kind::stream;

    Stream(const ClientDevice& owner, std::shared_ptr<Timeline> opened, const StreamOptions& options)
        : Object(owner.client),
          device(*owner.device),
          timeline(std::move(opened)),
          when_full(options.when_full),
          timeout(options.timeout),
          group_limit(options.group_limit != 0 ? options.group_limit : UINT32_MAX),
          gives_up(options.gives_up) {}

    Device& device;
    const std::shared_ptr<Timeline> timeline;
    const WhenFull when_full;
    const Duration timeout;
    const std::uint32_t group_limit;
    const std::function<bool()> gives_up;
    std::atomic<bool> is_closed = false;

    /// What unfinished commands hold of the limits above.
    const Allowance::Counter event_waits = Allowance::new_counter();
    const Allowance::Counter table_bytes = Allowance::new_counter();
    /// What its groups' uploads hold of the pinned pool.
    const Allowance::Counter spilled_bytes = Allowance::new_counter();
    /// Where other code's events are waited for, and where they are recorded.
    SpareTimeline event_imports;
    SpareTimeline event_exports;
};

/// Tickets of this many closed streams still answer.
inline constexpr std::size_t closed_stream_history = 1024;
/// A stream keeps its worker in memory, so those from before the last reset but one expire sooner.
void forget_streams_of_old_workers();

inline Expected<Stream*> find_open_stream(const ReadSection& section, Handle handle) {
    auto* stream = section.try_find<Stream>(handle);
    if (stream != nullptr && !stream->is_closed) [[likely]]
        return stream;
    return ReadSection::explain(handle, Kind::stream);
}

Expected<std::shared_ptr<Stream>> hold_open_stream(Handle handle);

Expected<Handle> open_stream(Handle client, int device, const StreamOptions& options);
Status close_stream(Handle handle);
Status cancel_stream(Handle handle);
Status synchronize_stream(Handle handle, Time deadline);

}  // namespace sluice::runtime
