#include "workers/issue/stream_trace.hpp"

#include <algorithm>

#include "workers/base/trace/nvtx.hpp"
#include "workers/base/trace/recorder.hpp"
#include "workers/issue/device_resources.hpp"

namespace sluice {
namespace {

using trace::Event;

constexpr std::size_t most_batch_names = 4;

std::string title_of(const Timeline& timeline) {
    std::string title = text("stream ", timeline.id, " on CUDA device ", timeline.hub().context().ordinal);
    if (!timeline.options.foreign) return title;
    if (timeline.stream == CU_STREAM_LEGACY) return title + ": the default stream";
    return text(title, ": ", Hex{reinterpret_cast<std::uintptr_t>(timeline.stream)});
}

std::string why_parked(const DeviceResources& resources, const Issuer& issuer, const ir::Command& next) {
    const Timeline& timeline = issuer.timeline;
    const IssueState& state = issuer.state();
    if (state.is_lent) return "other code has the stream";
    if (state.held_by < state.next && state.held_by > timeline.retired())
        return "a download into pinned memory has yet to be delivered";
    if (!timeline.options.foreign && !resources.credits.allows(state.cost))
        return "the GPU is behind, and its queues take no more";
    if (const auto* wait = std::get_if<ir::Wait>(&next)) {
        return text(wait->describe(), wait->orders_only ? ", which last used its memory" : "");
    }
    if (std::holds_alternative<ir::Upload>(next)) return "its caller has yet to fill the upload's next piece";
    if (std::holds_alternative<ir::Launch>(next)) return "a graph is being built";
    if (std::holds_alternative<ir::LaunchMany>(next) && state.progress > 0)
        return "its many launches are running on hidden streams";
    return text(ir::name_of(next), " waits for the stream's earlier work, or for staging");
}

}  // namespace

void StreamTrace::note_issued(const Issuer& issuer, std::uint64_t first, std::optional<Time> begin) {
    end_slice(parked_, begin ? *begin : Clock::now());
    if (!begin) return;
    const IssueState& state = issuer.state();
    const std::uint64_t last = state.next - 1;
    Event event{.stream = timeline_.id,
                .first = first <= last ? first : 0,
                .last = last,
                .begin = *begin,
                .end = Clock::now()};
    trace::record(event, "issue a batch");

    event.kind = Event::Kind::batch;
    batches_.resize(state.batches.size() - state.signalled);
    batches_.emplace_back(Slice{event, state.backlog.names(first, state.progress > 0 ? last + 1 : last,
                                                           most_batch_names, {"\0", 1})});
    if (batches_.size() == 1) begin_slice(*batches_.front(), *begin);
}

void StreamTrace::note_finished() {
    if (batches_.empty()) return;
    end_slice(batches_.front(), Clock::now());
    batches_.pop_front();
    if (!batches_.empty() && batches_.front()) begin_slice(*batches_.front(), Clock::now());
}

void StreamTrace::note_stuck(const DeviceResources& resources, const Issuer& issuer, bool is_held_up) {
    const IssueState& state = issuer.state();
    const Entry* next = state.backlog.find(state.next);
    if (next == nullptr) return;
    std::string reason =
        is_held_up ? "the device is held for a real free" : why_parked(resources, issuer, next->command);
    if (parked_ && parked_->names == reason && parked_->file == trace::current_file()) return;
    end_slice(parked_, Clock::now());
    parked_ = {{.kind = Event::Kind::parked, .stream = timeline_.id, .first = state.next, .last = state.next},
               std::move(reason)};
    begin_slice(*parked_, Clock::now());
}

void StreamTrace::begin_slice(Slice& slice, Time begin) {
    if (trace::is_on(trace::Output::nvtx))
        slice.range = trace::nvtx::start(
            timeline_.id, slice.event.kind == Event::Kind::batch ? "runs" : "is parked", slice.names);
    slice.file = trace::current_file();
    if (std::exchange(named_in_, slice.file) != slice.file)
        trace::record({.kind = Event::Kind::stream_name, .stream = timeline_.id}, title_of(timeline_),
                      slice.file);
    slice.event.begin = begin;
    trace::record(slice.event, slice.names, slice.file);
}

void StreamTrace::end_slice(std::optional<Slice>& slice, Time end) {
    if (!slice) return;
    if (slice->range) trace::nvtx::end(*slice->range);
    const Event::Kind kind =
        slice->event.kind == Event::Kind::batch ? Event::Kind::batch_end : Event::Kind::parked_end;
    end = std::max(end, slice->event.begin + trace::least_length);
    trace::record({.kind = kind, .stream = timeline_.id, .begin = end}, {}, slice->file);
    slice.reset();
}

}  // namespace sluice
