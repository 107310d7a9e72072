// Marks, and the commands that order a stream against other work.
#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

/// An event that stands for the command, if waiting for it on the GPU is as good as waiting here.
CUevent issued_event(const BatchBuilder& builder, const Issuer& holder, std::uint64_t number) {
    Timeline& target = holder.timeline;
    if (!holder || &target.hub() != &builder.timeline.hub() || target.hold() <= number) return nullptr;
    if (!target.waived_waits.are_met(number)) return nullptr;
    for (const Batch& batch : holder.state().batches) {
        if (batch.last == number)
            return target.failures.outcome(number).ok() ? batch.signal.event.get() : nullptr;
    }
    return nullptr;
}

}  // namespace

bool may_pass(BatchBuilder& builder, const ir::Wait& wait) {
    Timeline& target = Timeline::target_of(*builder.entry);
    return builder.timeline.has_ended() || target.has_run_through(wait.number) ||
           builder.timeline.waived_waits.waive(builder.state.next, target, wait.number);
}

Then step(BatchBuilder& builder, const ir::Mark& mark) {
    if (!builder.may_call()) return Then::stop;
    if (!builder.claim()) return Then::go_on;
    if (mark.is_timed) {
        const CUresult result = builder.resources.timestamps.record(
            builder.driver, builder.timeline.stream, {builder.timeline.id, builder.state.next});
        if (result != CUDA_SUCCESS) return builder.finish(result, Then::stop);
        ++builder.batch.cost;
    }
    builder.wants_event = true;
    ++builder.batch.cost;
    return builder.advance(Then::stop);
}

Then step(BatchBuilder& builder, const ir::Wait& wait) {
    Timeline& target = Timeline::target_of(*builder.entry);
    if (wait.orders_only) {
        return builder.resources.has_ended || target.completed() >= wait.number ? builder.advance(Then::go_on)
                                                                                : Then::stop;
    }
    const Status outcome = target.outcome(wait.number);
    if (outcome.code() != Code::timeout) {
        if (!may_pass(builder, wait)) return Then::stop;
        if (!builder.claim()) return Then::go_on;
        return outcome.ok() ? builder.advance(Then::go_on) : builder.fail(Code::cancelled, outcome.message());
    }
    // What came before must be signalled first, because the wait can hold the stream for long.
    if (target.issued() < wait.number || !builder.is_blank() || !builder.may_call()) return Then::stop;
    // Its holder could use the event again.
    const Issuer holder(target);
    CUevent event = issued_event(builder, holder, wait.number);
    if (event == nullptr) return Then::stop;
    if (builder.state.waits_through == 0 && !builder.resources.credits.try_begin_wait()) return Then::stop;
    builder.state.waits_through = builder.state.next;
    if (!builder.claim()) return Then::go_on;
    return builder.finish(
        builder.driver.stream_wait_event(builder.timeline.stream, event, CU_EVENT_WAIT_DEFAULT), Then::go_on);
}

Then step(BatchBuilder& builder, const ir::Event& use) {
    if (!builder.may_call() || (use.stands_alone && !builder.is_blank())) return Then::stop;
    if (!builder.claim()) return Then::go_on;
    auto* const event = static_cast<CUevent>(use.event);
    return builder.finish(use.is_record ? builder.driver.event_record(event, builder.timeline.stream)
                                        : builder.driver.stream_wait_event(builder.timeline.stream, event,
                                                                           CU_EVENT_WAIT_DEFAULT),
                          use.stands_alone ? Then::stop : Then::go_on);
}

Then skip(BatchBuilder& builder, const ir::Event& wait) {
    if (builder.resources.has_ended) return builder.skip();
    if (!builder.may_call() || !builder.is_blank()) return Then::stop;
    builder.resources.note(builder.driver.stream_wait_event(
        builder.timeline.stream, static_cast<CUevent>(wait.event), CU_EVENT_WAIT_DEFAULT));
    ++builder.batch.cost;
    return builder.skip();
}

}  // namespace sluice
