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

void StreamTrace::note_issued(std::uint64_t first, std::optional<Time> begin, Time work_began) {
    end_slice(parked_, begin ? *begin : Clock::now());
    if (!begin) return;
    const Track& track = timeline_.track;
    const std::uint64_t last = track.next - 1;
    Event event{.stream = timeline_.id,
                .first = first <= last ? first : 0,
                .last = last,
                .begin = *begin,
                .end = Clock::now()};
    record(event, "issue a batch");

    event.kind = Event::Kind::batch;
    batches_.resize(track.batches.size() - track.signalled);
    batches_.emplace_back(Slice{event, track.backlog.names(first, track.progress > 0 ? last + 1 : last,
                                                           most_batch_names, {"\0", 1})});
    if (batches_.size() == 1)
        begin_slice(*batches_.front(), work_began != Time() ? std::max(work_began, last_end_) : *begin);
}

void StreamTrace::note_finished() {
    if (batches_.empty()) return;
    end_slice(batches_.front(), Clock::now());
    batches_.pop_front();
    if (!batches_.empty() && batches_.front()) begin_slice(*batches_.front(), Clock::now());
}

void StreamTrace::note_stuck(const Equipment& equipment, bool is_held_up) {
    const Track& track = timeline_.track;
    const Entry* next = track.backlog.find(track.next);
    if (next == nullptr || track.errands) return;
    std::string reason =
        is_held_up ? "the device is held for a real free" : why_parked(equipment, timeline_, next->command);
    if (parked_ && parked_->names == reason && parked_->file == current_file()) return;
    end_slice(parked_, Clock::now());
    parked_ = {{.kind = Event::Kind::parked, .stream = timeline_.id, .first = track.next, .last = track.next},
               std::move(reason)};
    begin_slice(*parked_, Clock::now());
}

void StreamTrace::begin_slice(Slice& slice, Time begin) {
    if (is_on(Output::nvtx))
        slice.range = nvtx::start(timeline_.id, slice.event.kind == Event::Kind::batch ? "runs" : "is parked",
                                  slice.names);
    slice.file = current_file();
    if (std::exchange(named_in_, slice.file) != slice.file)
        record({.kind = Event::Kind::stream_name, .stream = timeline_.id}, title_of(timeline_), slice.file);
    slice.event.begin = begin;
    record(slice.event, slice.names, slice.file);
}

void StreamTrace::end_slice(std::optional<Slice>& slice, Time end) {
    if (!slice) return;
    if (slice->range) nvtx::end(*slice->range);
    const Event::Kind kind =
        slice->event.kind == Event::Kind::batch ? Event::Kind::batch_end : Event::Kind::parked_end;
    last_end_ = std::max(end, slice->event.begin + least_length);
    record({.kind = kind, .stream = timeline_.id, .begin = last_end_}, {}, slice->file);
    slice.reset();
}

}  // namespace sluice::trace
