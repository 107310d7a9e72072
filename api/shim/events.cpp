// All records of one event, and all waits for it, reach the driver in the order of the calls.
#include <unordered_map>

#include "routing.hpp"
#include "streams.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

struct Use {
    std::shared_ptr<Timeline> timeline;
    std::uint64_t number = 0;

    [[nodiscard]] bool is_queued() const {
        return timeline && timeline->issued() < number && !timeline->has_ended();
    }
    void flush() const {
        if (is_queued()) sluice::flush(*timeline, number);
    }
};

struct Event {
    CUcontext context = nullptr;
    bool is_timed = false;
    Use last_use;
    Use last_record;
};

/// The events that may be queued: those seen being created, except for interprocess and captured ones.
struct Events {
    SpinLock lock;
    std::unordered_map<CUevent, Event> known;
};

Events& known_events() {
    static auto* const instance = new Events;
    return *instance;
}

std::optional<Event> look_up(CUevent event) {
    const std::lock_guard lock(known_events().lock);
    const auto found = known_events().known.find(event);
    return found != known_events().known.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Event> forget(CUevent event) {
    const std::lock_guard lock(known_events().lock);
    const auto found = known_events().known.extract(event);
    return found ? std::optional(found.mapped()) : std::nullopt;
}

/// So that the event reports a late failure of what was queued before it.
void note_direct_record(CUevent event, const Route& route) {
    std::shared_ptr<Timeline> timeline = route.stream != nullptr ? route.stream->held_timeline() : nullptr;
    const std::uint64_t number = timeline ? timeline->issued() : 0;
    const std::lock_guard lock(known_events().lock);
    const auto found = known_events().known.find(event);
    if (found != known_events().known.end() && !found->second.last_record.is_queued())
        found->second.last_record = {std::move(timeline), number};
}

Answer queue_event(Call& call, CUevent event, CUstream stream, bool is_record, unsigned flags) {
    std::optional<Event> before = look_up(event);
    // A timed record measures when the GPU got there, which must not depend on when the worker did.
    const bool is_timing = is_record && before && before->is_timed && !is_forced();
    Route route(call, stream, before && flags == 0 && !is_timing);
    if (is_capturing() && route.stream != nullptr) {
        // The driver refuses some later uses of an event that was captured, and must do so at the call.
        if (route.stream->may_be_captured()) before = forget(event);
        // Waiting for such an event makes the stream part of the capture.
        if (!before && !is_record) expect_capture(*route.stream);
    }
    if (!before) flush_all();

    const ir::Event use{event, is_record};
    const auto make = [&](const ReadSection& /*section*/, Timeline& /*timeline*/, Draft& draft) {
        draft.command = use;
        return true;
    };
    const auto submit = [&](Timeline& timeline, const Draft& draft) -> std::uint64_t {
        const std::lock_guard lock(known_events().lock);
        const auto found = known_events().known.find(event);
        if (found == known_events().known.end() || found->second.context != route.context) return 0;
        Event& state = found->second;
        if (state.last_use.is_queued() &&
            !keep_behind(timeline, *state.last_use.timeline, state.last_use.number))
            return 0;
        const std::uint64_t number = timeline.try_submit(draft.command);
        if (number == 0) return 0;
        state.last_use = {timeline.shared_from_this(), number};
        if (is_record) state.last_record = state.last_use;
        return number;
    };
    if (route.try_to_queue(make, submit)) return CUDA_SUCCESS;
    if (before && (route.stream == nullptr || before->last_use.timeline.get() != route.stream->timeline))
        before->last_use.flush();
    const CUresult result = route.forward(queue_entries(use));
    if (is_record && result == CUDA_SUCCESS) note_direct_record(event, route);
    return result;
}

CUresult with_late_failure(CUresult result, const std::optional<Event>& event) {
    if (result != CUDA_SUCCESS || !event || !event->last_record.timeline) return result;
    return take_late_failure(*event->last_record.timeline, event->last_record.number);
}

Answer create_event(Call& call, CUevent* event, unsigned flags) {
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS || (flags & CU_EVENT_INTERPROCESS) != 0) return result;
    CUcontext context = real_driver().current();
    const std::lock_guard lock(known_events().lock);
    known_events().known[*event] = {context, (flags & CU_EVENT_DISABLE_TIMING) == 0, {}, {}};
    return result;
}

Answer destroy_event(Call& call, CUevent event) {
    const std::optional<Event> state = forget(event);
    if (!state) return go_direct(call);
    // Every earlier use is issued before the last.
    state->last_use.flush();
    return std::nullopt;
}

Answer record_with_flags(Call& call, CUevent event, CUstream stream, unsigned flags) {
    return queue_event(call, event, stream, true, flags);
}
Answer record_event(Call& call, CUevent event, CUstream stream) {
    return record_with_flags(call, event, stream, 0);
}

Answer wait_for_event(Call& call, CUstream stream, CUevent event, unsigned flags) {
    return queue_event(call, event, stream, false, flags);
}

template <bool Waits>
Answer observe_event(Call& call, CUevent event) {
    const std::optional<Event> state = look_up(event);
    if (Waits || !state) go_direct(call);
    // Until its record is issued, the driver would answer for the one before.
    if (state && state->last_record.is_queued()) Run::own().payoff.release();
    if (state) state->last_record.flush();
    const CUresult result = call.forward();
    return with_late_failure(Waits ? Run::own().note_wait(result) : Run::own().note_result(result), state);
}

constexpr Row event_table[] = {
    queued<record_event>("cuEventRecord", {2000, "cuEventRecord"}, 1),
    queued<record_with_flags>("cuEventRecordWithFlags", {11010, "cuEventRecordWithFlags"}, 1),
    queued<wait_for_event>("cuStreamWaitEvent", {3020, "cuStreamWaitEvent"}, 0),
    {"cuEventCreate", typed<create_event>},
    {"cuEventDestroy", typed<destroy_event>},
    {"cuEventQuery", typed<observe_event<false>>, {}, Shortcut::keeps_run},
    {"cuEventSynchronize", typed<observe_event<true>>},
};

}  // namespace

constinit const std::span<const Row> event_rows = event_table;

void forget_events() {
    const std::lock_guard lock(known_events().lock);
    known_events().known.clear();
}

}  // namespace sluice::shim
