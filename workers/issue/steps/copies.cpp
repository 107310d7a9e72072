// Copies that need no copy-out, uploads and fills.
#include "ir/copy_run.hpp"
#include "workers/driver/transfer.hpp"
#include "workers/issue/graphs/graph_step.hpp"
#include "workers/issue/steps/steps.hpp"
#include "workers/stream/staging/feed.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice {
namespace {

/// The copier moves this much in well under a millisecond, and then serves other streams.
constexpr std::uint64_t host_copy_piece_bytes = std::uint64_t{4} << 20U;
/// Bounds the turn of a stream whose copies all merge into one transfer.
constexpr std::uint64_t most_copies_per_run = 512;

/// A launch costs as much as the driver's batch of this many.
constexpr std::size_t least_transfers_by_kernel = 6;

/// The driver's batch of 16 uploads takes one entry of the hardware queue, and one of 64 takes 2.5. Copies
/// within a device take one each.
constexpr std::uint32_t uploads_per_entry = 16;

/// The driver would make the worker wait for the stream, so the copier does it while the stream is
/// parked.
Then step_on_host(Turn& turn, const ir::Copy& copy) {
    if (!turn.has_run_dry()) return Then::stop;
    if (turn.track.progress == copy.size) return turn.advance(Then::stop);
    if (!turn.claim()) return Then::go_on;
    const std::uint64_t size = std::min(copy.size - turn.track.progress, host_copy_piece_bytes);
    turn.batch.copy_out = {copy, turn.track.progress, size, turn.track.next};
    turn.track.progress += size;
    return Then::stop;
}

void gather_run(const Turn& turn, ir::CopyRun& run) {
    const std::uint64_t end = std::min(turn.skip_from, turn.track.next + most_copies_per_run);
    for (std::uint64_t number = turn.track.next; number < end; ++number) {
        const Entry* entry = turn.track.backlog.find(number);
        const ir::Copy* copy = entry != nullptr ? std::get_if<ir::Copy>(&entry->command) : nullptr;
        if (copy == nullptr || !run.add(*copy)) break;
    }
}

/// A kernel needs room on the GPU, where a copy engine needs none. That delays nothing if no other stream has
/// work there, or if this one has a launch next.
bool goes_by_kernel(const Turn& turn, ir::CopyRun& run) {
    const Equipment& equipment = turn.equipment;
    if (!run.suits_kernel() || run.sizes().size() < least_transfers_by_kernel || !equipment.mover.is_ready())
        return false;
    const Entry* next = turn.track.backlog.find(turn.track.next + run.copies());
    return (equipment.credits.in_flight() == turn.track.cost + turn.charged && equipment.loans == 0) ||
           (next != nullptr && std::holds_alternative<ir::Launch>(next->command));
}

CUresult issue_run(const Turn& turn, ir::CopyRun& run, ir::Direction direction) {
    static_assert(sizeof(ir::Address) == sizeof(CUdeviceptr));
    const std::size_t count = run.sizes().size();
    if (count == 1) {
        const ir::Copy merged{run.destinations()[0], run.sources()[0], run.sizes()[0], direction};
        return transfer(turn.driver, turn.timeline.stream, merged, 0, merged.size).result;
    }
    std::array<CUdeviceptr, ir::CopyRun::most_transfers> destinations;
    std::array<CUdeviceptr, ir::CopyRun::most_transfers> sources;
    std::copy_n(run.destinations().begin(), count, destinations.begin());
    std::copy_n(run.sources().begin(), count, sources.begin());
    return turn.driver.copy_batch(std::span(destinations).first(count), std::span(sources).first(count),
                                  run.sizes(), turn.timeline.stream);
}

/// Issues this copy and the next ones in one call. Nothing if it is to go alone.
std::optional<Then> step_by_run(Turn& turn, const ir::Copy& first) {
    const TimelineOptions& options = turn.timeline.options;
    if (options.batching == BatchingMode::off || options.foreign || !ir::CopyRun::takes(first) ||
        turn.track.next <= turn.track.unbatched_through) {
        return std::nullopt;
    }
    ir::CopyRun run;
    gather_run(turn, run);
    if (run.copies() < 2) return std::nullopt;
    if (!turn.claim(run.copies())) return Then::go_on;
    const bool by_kernel = goes_by_kernel(turn, run);
    const CUresult result = by_kernel ? turn.equipment.mover.issue(turn.driver, run, turn.timeline.stream)
                                      : issue_run(turn, run, first.direction);
    if (result != CUDA_SUCCESS) {
        // One by one, each gets its own verdict. Repeating any that did get through changes no byte.
        turn.equipment.note(result);
        turn.track.unbatched_through = turn.track.next + run.copies() - 1;
        return std::nullopt;
    }
    const auto count = static_cast<std::uint32_t>(run.sizes().size());
    const bool is_upload = first.direction == ir::Direction::host_to_device;
    turn.batch.cost += by_kernel ? 2 : is_upload ? 1 + count / uploads_per_entry : count;
    turn.timeline.count(&CounterSet::batched_copies, run.copies());
    return turn.advance(Then::go_on, run.copies());
}

}  // namespace

Then step(Turn& turn, const ir::Copy& copy) {
    if (copy.size == 0) return step(turn, ir::Mark{});
    if (copy.direction == ir::Direction::host_to_host) return step_on_host(turn, copy);
    if (!turn.may_call()) return Then::stop;
    if (!turn.timeline.options.foreign && turn.equipment.mover.takes(copy)) {
        if (const std::optional<Then> then = step_by_chain(turn)) return *then;
    }
    if (const std::optional<Then> then = step_by_run(turn, copy)) return *then;
    return turn.call_directly(copy.direction == ir::Direction::device_to_host ? Then::stop : Then::go_on);
}

Then step(Turn& turn, const ir::Upload& upload) {
    Feed& feed = *static_cast<Feed*>(turn.entry->attachment);
    const std::uint64_t first = turn.track.progress;
    const std::span<const std::byte> piece = feed.filled_piece(first);
    if (piece.empty() && feed.is_stopped())
        return turn.fail(turn.timeline.ending().code(), turn.timeline.ending().message());
    if (piece.empty() || !turn.may_call()) return Then::stop;
    if (!turn.claim()) return Then::go_on;
    const ir::Copy copy{.destination = upload.destination,
                        .source = staged_base(piece.data(), first),
                        .size = upload.size,
                        .direction = ir::Direction::host_to_device,
                        .to = upload.to,
                        .from = upload.to.packed()};
    const Transferred done = transfer(turn.driver, turn.timeline.stream, copy, first, piece.size());
    turn.batch.feed = &feed;
    return turn.finish_piece(done.result, done.calls, piece.size(), upload.size);
}

Then step(Turn& turn, const ir::Fill& fill) {
    if (fill.count == 0) return step(turn, ir::Mark{});
    return turn.may_call() ? turn.call_directly(Then::go_on) : Then::stop;
}

}  // namespace sluice
