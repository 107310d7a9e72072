// Marks, and the commands that order a stream against other work.
#include "workers/issue/steps/steps.hpp"

namespace sluice {
namespace {

/// An event that stands for the command, if waiting for it on the GPU is as good as waiting here.
CUevent issued_event(const Turn& turn, const Issuer& holder, std::uint64_t number) {
    Timeline& target = holder.timeline;
    if (!holder || &target.hub() != &turn.timeline.hub() || target.hold() <= number) return nullptr;
    if (!target.waived_waits.are_met(number)) return nullptr;
    for (const Batch& batch : holder.state().batches) {
        if (batch.last == number)
            return target.ledger.outcome(number).ok() ? batch.signal.event.get() : nullptr;
    }
    return nullptr;
}

}  // namespace

bool may_pass(Turn& turn, const ir::Wait& wait) {
    Timeline& target = Timeline::target_of(*turn.entry);
    return turn.timeline.has_ended() || target.has_run_through(wait.number) ||
           turn.timeline.waived_waits.waive(turn.track.next, target, wait.number);
}

Then step(Turn& turn, const ir::Mark& mark) {
    if (!turn.may_call()) return Then::stop;
    if (!turn.claim()) return Then::go_on;
    if (mark.is_timed) {
        const CUresult result = turn.equipment.timestamps.record(turn.driver, turn.timeline.stream,
                                                                 {turn.timeline.id, turn.track.next});
        if (result != CUDA_SUCCESS) return turn.finish(result, Then::stop);
        ++turn.batch.cost;
    }
    turn.wants_event = true;
    ++turn.batch.cost;
    return turn.advance(Then::stop);
}

Then step(Turn& turn, const ir::Wait& wait) {
    Timeline& target = Timeline::target_of(*turn.entry);
    if (wait.orders_only) {
        return turn.equipment.has_ended || target.completed() >= wait.number ? turn.advance(Then::go_on)
                                                                             : Then::stop;
    }
    const Status outcome = target.outcome(wait.number);
    if (outcome.code() != Code::timeout) {
        if (!may_pass(turn, wait)) return Then::stop;
        if (!turn.claim()) return Then::go_on;
        return outcome.ok() ? turn.advance(Then::go_on) : turn.fail(Code::cancelled, outcome.message());
    }
    // What came before must be signalled first, because the wait can hold the stream for long.
    if (target.issued() < wait.number || !turn.is_blank() || !turn.may_call()) return Then::stop;
    // Its holder could use the event again.
    const Issuer holder(target);
    CUevent event = issued_event(turn, holder, wait.number);
    if (event == nullptr) return Then::stop;
    if (!turn.claim()) return Then::go_on;
    return turn.finish(turn.driver.stream_wait_event(turn.timeline.stream, event, CU_EVENT_WAIT_DEFAULT),
                       Then::go_on);
}

Then step(Turn& turn, const ir::Event& use) {
    if (!turn.may_call() || (use.stands_alone && !turn.is_blank())) return Then::stop;
    if (!turn.claim()) return Then::go_on;
    auto* const event = static_cast<CUevent>(use.event);
    return turn.finish(
        use.is_record ? turn.driver.event_record(event, turn.timeline.stream)
                      : turn.driver.stream_wait_event(turn.timeline.stream, event, CU_EVENT_WAIT_DEFAULT),
        use.stands_alone ? Then::stop : Then::go_on);
}

Then skip(Turn& turn, const ir::Event& wait) {
    if (turn.equipment.has_ended) return turn.skip();
    if (!turn.may_call() || !turn.is_blank()) return Then::stop;
    turn.equipment.note(turn.driver.stream_wait_event(turn.timeline.stream, static_cast<CUevent>(wait.event),
                                                      CU_EVENT_WAIT_DEFAULT));
    ++turn.batch.cost;
    return turn.skip();
}

}  // namespace sluice
