#include "runtime/interop/interop.hpp"

#include "runtime/objects/allowance.hpp"
#include "runtime/process/waiting.hpp"
#include "runtime/submit/submit.hpp"

namespace sluice::runtime {
namespace {

/// An event of Sluice's own that stands for what another stood for at one moment.
class Snapshot final : public Attachment {
public:
    Status take(Stream& stream, CUevent outside) {
        worker_ = stream.device.worker;
        CUresult state = CUDA_SUCCESS;
        // Asking first also keeps an event that is being captured from drawing the hidden stream into its
        // graph.
        SLUICE_TRY(worker_->with_context([&](const Driver& driver) {
            state = driver.event_query(outside);
            return state == CUDA_ERROR_NOT_READY ? Status{} : driver.check(state, "reading the event");
        }));
        if (state == CUDA_SUCCESS) return {};

        const platform::WaitForMemory patient;
        SLUICE_LET(event_imports, stream.event_imports.take(*worker_));
        Status status = worker_->with_context([&](const Driver& driver) {
            SLUICE_LET(own, worker_->events.take(driver));
            event_ = std::move(own);
            SLUICE_TRY(
                driver.check(driver.stream_wait_event(event_imports->stream, outside, CU_EVENT_WAIT_DEFAULT),
                             "waiting for the event"));
            SLUICE_TRY(driver.check(driver.event_record(event_.get(), event_imports->stream),
                                    "following the event"));
            // Windows would hold both back.
            driver.stream_query(event_imports->stream);
            return Status{};
        });
        stream.event_imports.put_back(std::move(event_imports));
        return status;
    }

    [[nodiscard]] bool is_taken() const { return worker_ != nullptr; }
    [[nodiscard]] ir::Command command() const {
        return event_ != nullptr ? ir::Command(ir::Event{event_.get(), false, true}) : ir::Mark{};
    }

    void release() noexcept override { delete this; }

    Allowance allowance;

private:
    std::shared_ptr<Worker> worker_;
    /// Null if the other event had already happened.
    EventPool::Event event_;
};

/// Has the hidden timeline wait for the command and then record the event.
Status record_through(Timeline& event_exports, Timeline& target, std::uint64_t number, CUevent event,
                      Time deadline) {
    const std::uint64_t wait = event_exports.try_submit_wait(target, number, false);
    const std::uint64_t record = wait != no_room ? event_exports.try_submit(ir::Event{event}) : no_room;
    if (record == no_room) return failure(Code::full, "the device has no room for another wait");
    if (!flush(event_exports, record, deadline) && !event_exports.has_ended()) {
        if (event_exports.cancel(record).ok())
            return {Code::timeout,
                    "the time ran out before the event could be recorded, and it never will be"};
        event_exports.wait_issued(record, never);
    }
    if (event_exports.has_ended()) return event_exports.ending();
    Status waited = event_exports.failures.outcome(wait);
    if (waited.ok()) return event_exports.failures.outcome(record);
    Status own = target.outcome(number);
    return own.ok() || own.code() == Code::timeout ? std::move(waited) : std::move(own);
}

}  // namespace

Expected<Ticket> submit_event_wait(Handle stream, CUevent event) {
    auto snapshot = std::make_unique<Snapshot>();
    return submit(stream, "wait for an event", [&](Attempt& attempt) -> Taken {
        Stream& open = attempt.stream;
        attempt.shortage = Shortage::events;
        if (!open.timeline->has_room() || !snapshot->allowance.take(open.event_waits, 1, most_event_waits))
            return no_room;
        if (!snapshot->is_taken()) return attempt.prepare([&] { return snapshot->take(open, event); });
        const std::uint64_t number = open.timeline->try_submit(snapshot->command(), snapshot.get());
        if (number != no_room) std::ignore = snapshot.release();
        return number;
    });
}

Status record_event(Ticket ticket, CUevent event, Time deadline) {
    SLUICE_LET(stream, hold_stream_of(ticket));
    Timeline& target = *stream->timeline;
    // What has ended needs only the worker's next turn, which any thread may wait for.
    const Status known = target.outcome(ticket.number);
    if (known.code() != Code::timeout) SLUICE_TRY(known);
    if (!known.ok() && !may_wait()) return may_not_wait();

    SLUICE_LET(event_exports, stream->event_exports.take(worker_of(target), ticket.number));
    Status status =
        record_through(*event_exports, target, ticket.number, event, known.ok() ? never : deadline);
    if (status.ok()) {
        stream->event_exports.put_back(std::move(event_exports), ticket.number);
        return status;
    }
    event_exports->cancel_all();
    event_exports->close();
    if (status.code() != Code::driver_error || !target.failures.outcome(ticket.number).ok()) return status;
    return prefixed(status, "recording an event, which must be of the ticket's device: ");
}

}  // namespace sluice::runtime
