// Copies that need no copy-out, uploads and fills.
#include "ir/copy_run.hpp"
#include "workers/driver/direct.hpp"
#include "workers/issue/executor.hpp"
#include "workers/stream/staging/feed.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice {
namespace {

/// Bounds the turn of a stream whose copies all merge into one transfer.
constexpr std::uint64_t most_copies_per_run = 512;

/// A kernel's round trip takes as long as a copy engine does over this many.
constexpr std::size_t least_transfers_by_kernel = 8;

/// The driver's batch of 16 uploads takes one entry of the hardware queue, and one of 64 takes 2.5. Copies
/// within a device take one each.
constexpr std::uint32_t uploads_per_entry = 16;

/// The driver would make the worker wait for the stream, so the copier does it while the stream is
/// parked.
Then step_on_host(BatchBuilder& builder, const ir::Copy& copy) {
    if (!builder.has_run_dry()) return Then::stop;
    if (builder.state.progress == copy.size) return builder.advance(Then::stop);
    if (!builder.claim()) return Then::go_on;
    const std::uint64_t size = std::min(copy.size - builder.state.progress, host_copy_piece_bytes);
    builder.batch.copy_out = {copy, builder.state.progress, size, builder.state.next};
    builder.state.progress += size;
    return Then::stop;
}

void gather_run(const BatchBuilder& builder, ir::CopyRun& run) {
    const std::uint64_t end = std::min(builder.skip_from, builder.state.next + most_copies_per_run);
    for (std::uint64_t number = builder.state.next; number < end; ++number) {
        const Entry* entry = builder.state.backlog.find(number);
        const ir::Copy* copy = entry != nullptr ? std::get_if<ir::Copy>(&entry->command) : nullptr;
        if (copy == nullptr || !run.add(*copy)) break;
    }
}

/// Whether all that the stream has on the GPU will end within microseconds.
bool has_only_small_copies(const BatchBuilder& builder) {
    const std::uint64_t first = builder.timeline.retired() + 1;
    if (builder.state.next - first > ir::CopyRun::most_transfers) return false;
    for (std::uint64_t number = first; number != builder.state.next; ++number) {
        const auto* copy = std::get_if<ir::Copy>(&builder.state.backlog.find(number)->command);
        if (copy == nullptr || !ir::CopyRun::takes(*copy)) return false;
    }
    return true;
}

CUresult issue_run(const BatchBuilder& builder, ir::CopyRun& run, ir::Direction direction) {
    if (run.sizes().size() > 1)
        return builder.driver.copy_batch(run.destinations(), run.sources(), run.sizes(),
                                         builder.timeline.stream);
    const ir::Copy merged{run.destinations()[0], run.sources()[0], run.sizes()[0], direction};
    return transfer(builder.driver, builder.timeline.stream, merged, 0, merged.size).result;
}

/// Issues this copy and the next ones in one call. Nothing if it is to go alone.
std::optional<Then> step_by_run(BatchBuilder& builder, const ir::Copy& first) {
    const TimelineOptions& options = builder.timeline.options;
    if (options.batching == BatchingMode::off || options.foreign || !ir::CopyRun::takes(first) ||
        builder.state.next <= builder.state.unbatched_through) {
        return std::nullopt;
    }
    ir::CopyRun run;
    gather_run(builder, run);
    if (run.copies() < 2) return std::nullopt;
    RunCopier& copier = builder.resources.run_copier;
    const bool suits_kernel =
        run.suits_kernel() && run.sizes().size() >= least_transfers_by_kernel && copier.is_available();
    const bool is_idle = builder.state.batches.empty() && builder.batch.cost == 0;
    if (suits_kernel && !is_idle && has_only_small_copies(builder)) return Then::stop;
    if (!builder.claim(run.copies())) return Then::go_on;
    const bool by_kernel = suits_kernel && is_idle && copier.try_to_copy(builder.driver, run);
    const CUresult result = by_kernel ? CUDA_SUCCESS : issue_run(builder, run, first.direction);
    if (result != CUDA_SUCCESS) {
        // One by one, each gets its own verdict. Repeating any that did get through changes no byte.
        builder.resources.note(result);
        builder.state.unbatched_through = builder.state.next + run.copies() - 1;
        return std::nullopt;
    }
    const auto count = static_cast<std::uint32_t>(run.sizes().size());
    const bool is_upload = first.direction == ir::Direction::host_to_device;
    builder.batch.cost += by_kernel ? 0 : is_upload ? 1 + count / uploads_per_entry : count;
    builder.timeline.counters.batched_copies += run.copies();
    // What the kernel has done can be retired at once.
    return builder.advance(by_kernel ? Then::stop : Then::go_on, run.copies());
}

}  // namespace

Then step(BatchBuilder& builder, const ir::Copy& copy) {
    if (copy.size == 0) return step(builder, ir::Mark{});
    if (copy.direction == ir::Direction::host_to_host) return step_on_host(builder, copy);
    if (!builder.may_call()) return Then::stop;
    if (const std::optional<Then> then = step_by_run(builder, copy)) return *then;
    const bool has_own_ticket = copy.direction == ir::Direction::device_to_host &&
                                builder.timeline.groups.ticket_of(builder.state.next) == builder.state.next;
    return builder.call_directly(has_own_ticket ? Then::stop : Then::go_on);
}

Then step(BatchBuilder& builder, const ir::Upload& upload) {
    Feed& feed = *static_cast<Feed*>(builder.entry->attachment);
    const std::uint64_t first = builder.state.progress;
    if (upload.is_on_host && !builder.has_run_dry()) return Then::stop;
    if (first == upload.size) return builder.advance(Then::stop);
    const std::span<const std::byte> piece = feed.filled_piece(first);
    if (piece.empty() && feed.is_stopped())
        return builder.fail(builder.timeline.ending().code(), builder.timeline.ending().message());
    if (piece.empty() || !builder.may_call()) return Then::stop;
    if (!builder.claim()) return Then::go_on;
    const ir::Copy whole{.destination = upload.destination,
                         .size = upload.size,
                         .direction = ir::Direction::host_to_device,
                         .to = upload.to,
                         .from = upload.to};
    const ir::Copy copy = with_staged_source(whole, piece.data(), first);
    builder.batch.feed = &feed;
    if (upload.is_on_host) {
        builder.batch.copy_out = {copy, first, piece.size(), builder.state.next};
        builder.state.progress += piece.size();
        return Then::stop;
    }
    const Transferred done = transfer(builder.driver, builder.timeline.stream, copy, first, piece.size());
    return builder.finish_piece(done.result, done.calls, piece.size(), upload.size);
}

Then step(BatchBuilder& builder, const ir::Fill& fill) {
    if (fill.count == 0) return step(builder, ir::Mark{});
    return builder.may_call() ? builder.call_directly(Then::go_on) : Then::stop;
}

}  // namespace sluice
