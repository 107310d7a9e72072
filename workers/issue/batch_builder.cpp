#include "workers/issue/batch_builder.hpp"

#include "workers/base/log.hpp"
#include "workers/driver/direct.hpp"
#include "workers/issue/stream_trace.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice {
namespace {

/// A batch ends after about this many direct calls, so that other streams get their turn.
constexpr std::uint32_t most_cost_per_batch = 16;
/// Each look at the credits is a cache miss while several threads issue.
constexpr std::uint32_t cost_between_looks = 4;

}  // namespace

bool BatchBuilder::find_next() {
    entry = batch.cost < most_cost_per_batch ? state.backlog.find(state.next) : nullptr;
    if (entry == nullptr) return false;
    if (std::holds_alternative<ir::Clear>(entry->command)) timeline.failures.clear(state.next);
    skip_from = timeline.failures.first_skipped(state.next);
    return true;
}

void BatchBuilder::charge() {
    if (batch.cost != charged) resources.credits.charge(batch.cost - std::exchange(charged, batch.cost));
}

bool BatchBuilder::may_call() {
    if (timeline.options.foreign) return true;
    if (batch.cost < allowed_cost) return true;
    charge();
    if (!resources.credits.allows(state.cost + batch.cost)) return false;
    allowed_cost = batch.cost + (resources.credits.has_plenty() ? cost_between_looks : 0);
    return true;
}

Then BatchBuilder::advance(Then then, std::size_t count) {
    for (std::size_t index = 0; index < count && log::enabled(log::Level::trace); ++index) {
        log::write(log::Level::trace, "stream ", timeline.id, " command ", state.next + index, ": ",
                   ir::describe(state.backlog.find(state.next + index)->command));
    }
    state.next += count;
    state.progress = 0;
    return then;
}

Then BatchBuilder::call_directly(Then then) {
    if (!claim()) return Then::go_on;
    return finish(issue_directly(driver, timeline.stream, entry->command), then,
                  queue_entries(entry->command));
}

Then BatchBuilder::finish(CUresult result, Then then, std::uint32_t cost) {
    if (result == CUDA_SUCCESS) {
        batch.cost += cost;
        if (!std::holds_alternative<ir::Wait>(entry->command)) {
            timeline.counters.direct += 1;
            if (issuing != Issuing::by_worker) timeline.counters.by_waiters += 1;
        }
        return advance(then);
    }
    resources.note(result);
    // After a fault the command is no more to blame than any other; the worker condemns them all.
    if (is_fatal(result)) return Then::stop;
    if (const auto& foreign = timeline.options.foreign; foreign && foreign->on_refusal)
        foreign->on_refusal(timeline, state.next, result);
    return fail(Code::driver_error, driver.check(result, "the driver refused it").message());
}

Then BatchBuilder::finish_piece(CUresult result, std::uint32_t calls, std::size_t size, std::uint64_t total) {
    // Whatever became of the last call, earlier ones may be using the staging.
    batch.cost += calls;
    if (result != CUDA_SUCCESS || state.progress + size == total) return finish(result, Then::stop, 0);
    state.progress += size;
    return Then::stop;
}

Then BatchBuilder::skip() {
    if (const auto& foreign = timeline.options.foreign;
        foreign && foreign->on_refusal && timeline.ending().code() == Code::no_memory)
        foreign->on_refusal(timeline, state.next, CUDA_ERROR_OUT_OF_MEMORY);
    if (std::holds_alternative<ir::Clear>(entry->command)) issuer.note_clear_skipped(state.next);
    if (std::holds_alternative<ir::Upload>(entry->command)) {
        static_cast<Feed*>(entry->attachment)->stop();
        timeline.notify();
    }
    state.is_lent = false;
    ++state.next;
    state.progress = 0;
    return Then::stop;
}

Then BatchBuilder::fail(Code code, std::string_view cause) {
    issuer.fail(state.next, failure(code, "command ", state.next, " of stream ", timeline.id, " (",
                                    ir::describe(entry->command), "): ", cause));
    return skip();
}

void BatchBuilder::report_entries() const {
    std::uint32_t one_by_one = 0;
    for (std::uint64_t number = first; number != state.next; ++number)
        one_by_one += queue_entries(state.backlog.find(number)->command);
    if (timeline.options.foreign->on_issued) timeline.options.foreign->on_issued(one_by_one, batch.cost);
}

void BatchBuilder::record(Signal& signal) const {
    signal.event = std::move(state.spare_event ? state.spare_event : *timeline.hub().events.take(driver));
    if (signal.event && driver.event_record(signal.event.get(), timeline.stream) != CUDA_SUCCESS)
        signal.event.reset();
    if (signal.event) signal.awaits_idle = false;
}

/// Has the stream write to its counter, or falls back to what the driver will do.
void BatchBuilder::send_signal() {
    Signal& signal = batch.signal;
    if (wants_event) record(signal);
    const CompletionCounter* const counter = issuer.completion_counter();
    // An event costs next to nothing until it is asked about, and holds up no stream that shares the hardware
    // queue.
    const bool writes = counter != nullptr && issuing != Issuing::by_polling_caller && !precedes_loan &&
                        state.progress == 0 && !timeline.hub().shares_queues;
    if (writes && driver.stream_write(timeline.stream, counter->address, batch.last,
                                      CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS) {
        signal.word = &counter->number;
        signal.value = batch.last;
    }
    signal.awaits_idle = signal.word == nullptr && !signal.event;
    if (signal.awaits_idle &&
        (issuing != Issuing::by_polling_caller || state.backlog.find(state.next) != nullptr))
        record(signal);
}

bool BatchBuilder::seal() {
    if (is_blank() && !batch.copy_out) return false;
    batch.last = state.next - 1;
    if (timeline.options.foreign) {
        report_entries();
        batch.cost = 0;
    } else if (batch.cost > 0) {
        send_signal();
        batch.cost += 1 + unseen_cost;
        charge();
        state.cost += batch.cost;
    }
    if (issuing == Issuing::by_polling_caller && !precedes_loan)
        state.next_poll = Clock::now() + state.poll_interval;
    // An empty job wakes the copier while the GPU works, rather than after it.
    if (batch.copy_out) resources.copier.post([] {});
    if (state.trace) state.trace->note_issued(issuer, first, traced_from);
    if (batch.signal.awaits_idle) ++state.polling_batches;
    state.batches.push_back(std::move(batch));
    batch.cost = charged = allowed_cost = 0;
    issuer.publish_batch(first);
    return true;
}

}  // namespace sluice
