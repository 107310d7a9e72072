#include "workers/trace/stream_trace.hpp"

#include <algorithm>

#include "workers/trace/nvtx.hpp"
#include "workers/trace/recorder.hpp"
#include "workers/worker.hpp"

namespace sluice::trace {
namespace {

constexpr std::size_t most_batch_names = 4;

std::string title_of(const Timeline& timeline) {
    std::string title = text("stream ", timeline.id, " on CUDA device ", timeline.worker().context().ordinal);
    if (!timeline.options.foreign) return title;
    if (timeline.stream == CU_STREAM_LEGACY) return title + ": the default stream";
    return text(title, ": ", Hex{reinterpret_cast<std::uintptr_t>(timeline.stream)});
}

std::string why_parked(const Equipment& equipment, const Timeline& timeline, const ir::Command& next) {
    const Track& track = timeline.track;
    if (track.is_lent) return "other code has the stream";
    if (track.held_by < track.next && track.held_by > timeline.retired())
        return "a download into pinned memory has yet to be delivered";
    if (!timeline.options.never_parks && !equipment.budget.allows(track, 0))
        return "the GPU is behind, and its queues take no more";
    if (const auto* wait = std::get_if<ir::Wait>(&next)) {
        return text(wait->describe(), wait->orders_only ? ", which last used its memory" : "");
    }
    if (std::holds_alternative<ir::Upload>(next)) return "its caller has yet to fill the upload's next piece";
    if (std::holds_alternative<ir::Launch>(next)) return "a chain is being built";
    if (std::holds_alternative<ir::LaunchMany>(next) && track.progress > 0)
        return "its many launches are running on hidden streams";
    return text(ir::name_of(next), " waits for the stream's earlier work, or for staging");
}

}  // namespace

void StreamTrace::note_issued(std::uint64_t first, Time begin) {
    const Track& track = timeline_.track;
    if (parked_) end_slice(*parked_, begin);
    parked_.reset();
    batches_.resize(track.batches.size() - track.signalled);
    const std::uint64_t last = track.next - 1;
    const Event batch{.kind = Event::Kind::batch,
                      .stream = timeline_.id,
                      .first = first <= last ? first : 0,
                      .last = last,
                      .begin = begin};
    Event turn = batch;
    turn.kind = Event::Kind::activity;
    turn.end = Clock::now();
    record(turn, "issue a batch");
    batches_.emplace_back(begin_slice(batch, track.backlog.names(first, track.progress > 0 ? last + 1 : last,
                                                                 most_batch_names, {"\0", 1})));
}

void StreamTrace::note_finished() {
    if (batches_.empty()) return;
    if (std::optional<Slice>& slice = batches_.front()) {
        // The GPU comes to a batch only when it has finished the one before.
        slice->event.begin = std::max(slice->event.begin, last_finish_);
        end_slice(*slice, last_finish_ = Clock::now());
    }
    batches_.pop_front();
}

void StreamTrace::note_stuck(const Equipment& equipment, bool is_held_up) {
    const Track& track = timeline_.track;
    const Entry* next = track.backlog.find(track.next);
    if (next == nullptr) return;
    std::string reason =
        is_held_up ? "the device is held for a real free" : why_parked(equipment, timeline_, next->command);
    if (parked_ && parked_->names == reason) return;
    const Time now = Clock::now();
    if (parked_) end_slice(*parked_, now);
    parked_ =
        begin_slice({.kind = Event::Kind::parked, .first = track.next, .last = track.next, .begin = now},
                    std::move(reason));
}

StreamTrace::Slice StreamTrace::begin_slice(Event event, std::string names) const {
    event.stream = timeline_.id;
    Slice slice{event, std::move(names), {}};
    if (is_on(Output::nvtx))
        slice.range =
            nvtx::start(event.stream, event.kind == Event::Kind::batch ? "runs" : "is parked", slice.names);
    return slice;
}

void StreamTrace::end_slice(Slice& slice, Time end) {
    if (slice.range) nvtx::end(*slice.range);
    const std::uint32_t file = current_file();
    if (std::exchange(named_in_, file) != file)
        record({.kind = Event::Kind::stream_name, .stream = timeline_.id}, title_of(timeline_));
    slice.event.end = end;
    record(slice.event, slice.names);
}

}  // namespace sluice::trace
