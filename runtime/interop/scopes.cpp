#include "runtime/interop/scopes.hpp"

#include "runtime/interop/loans.hpp"
#include "runtime/process/waiting.hpp"
#include "runtime/submit/submit.hpp"
#include "workers/base/platform/per_thread.hpp"

namespace sluice::runtime {
namespace {

/// One scope that this thread is in.
struct Entered {
    Ticket ticket;
    std::shared_ptr<Timeline> timeline;
    /// The thread's context before.
    CUcontext outer_context = nullptr;
    /// Set inside another scope on the same stream, which has borrowed it.
    std::unique_ptr<ContextScope> nested;
};

/// The latest last.
struct EnteredStack : std::vector<Entered> {
    EnteredStack() = default;
    EnteredStack(const EnteredStack&) = delete;
    EnteredStack& operator=(const EnteredStack&) = delete;
    ~EnteredStack() { abandon(); }

    /// For scopes whose loans end in another way.
    void abandon() {
        for (; !empty(); pop_back()) {
            if (back().nested) back().nested->abandon();
        }
    }
};

/// Has each of the `followers` wait for what is on `leader` now.
Status order_streams(Worker& worker, CUstream leader, std::initializer_list<CUstream> followers) {
    return worker.with_context([&](const Driver& driver) {
        SLUICE_LET(event, worker.spare_events.take(driver));
        CUresult result = driver.event_record(event, leader);
        for (CUstream follower : followers) {
            if (result == CUDA_SUCCESS)
                result = driver.stream_wait_event(follower, event, CU_EVENT_WAIT_DEFAULT);
        }
        worker.spare_events.give_back(event);
        return driver.check(result, "ordering the stream with the default stream");
    });
}

/// The last resort, which needs no event.
Status await_default_stream(Worker& worker) {
    CUresult result = CUDA_ERROR_NOT_READY;
    for (Backoff backoff; result == CUDA_ERROR_NOT_READY; backoff.pause()) {
        SLUICE_TRY(worker.with_context([&](const Driver& driver) {
            result = driver.stream_query(CU_STREAM_LEGACY);
            return Status{};
        }));
    }
    return worker.context().driver->check(result, "waiting for the default stream");
}

/// Popping does not suffice after code that has unbound the context, or pushed one and left it.
void restore_context(const Entered& left) {
    const Driver& driver = *left.timeline->hub().context().driver;
    CUcontext current = nullptr;
    if (driver.context_get_current(&current) == CUDA_SUCCESS && current != left.outer_context)
        driver.context_set_current(left.outer_context);
}

Status enter_outermost(Entered& entered, Time deadline) {
    Timeline& timeline = *entered.timeline;
    SLUICE_LET(lent, borrow_stream(entered.ticket.stream, deadline));
    entered.ticket = lent.ticket;
    // Blocking streams follow the legacy one by themselves, but only once they are given work, and the code
    // may merely synchronize with its per-thread stream.
    Status ordered = order_streams(worker_of(timeline), lent.raw, {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD});
    if (!ordered.ok()) std::ignore = return_stream(entered.ticket.stream);
    return ordered;
}

Status try_enter_scope(Handle stream, Time deadline) {
    auto& stack = platform::per_thread<EnteredStack>();
    if (!has_raw_stream()) stack.abandon();
    const auto outer = std::find_if(stack.begin(), stack.end(),
                                    [&](const Entered& each) { return each.ticket.stream == stream; });
    Entered entered;
    if (outer != stack.end()) {
        entered.ticket = outer->ticket;
        entered.timeline = outer->timeline;
    } else {
        SLUICE_LET(open, hold_open_stream(stream));
        entered.ticket.stream = stream;
        entered.timeline = open->timeline;
    }
    const Context& context = entered.timeline->hub().context();
    context.driver->context_get_current(&entered.outer_context);
    if (outer != stack.end()) {
        entered.nested = std::make_unique<ContextScope>(context);
        SLUICE_TRY(entered.nested->status());
    } else {
        SLUICE_TRY(enter_outermost(entered, deadline));
    }
    stack.push_back(std::move(entered));
    return {};
}

}  // namespace

Status enter_scope(Handle stream, Time deadline) {
    const Status status = try_enter_scope(stream, deadline);
    return status.ok() ? Status{} : of_command("enter", status);
}

Expected<Ticket> leave_scope(Handle stream) {
    auto& stack = platform::per_thread<EnteredStack>();
    // The thread may have ended the scope's loan itself.
    if (!has_raw_stream()) stack.abandon();
    if (stack.empty() || stack.back().ticket.stream != stream)
        return failure(Code::invalid_argument,
                       "leave: the stream is not the one that this thread entered last");
    Expected<Ticket> ticket = stack.back().ticket;
    if (!stack.back().nested) {
        // An event on the legacy stream follows all blocking streams, the per-thread ones among them.
        Timeline& timeline = *stack.back().timeline;
        Status ordered = order_streams(worker_of(timeline), CU_STREAM_LEGACY, {timeline.stream});
        if (!ordered.ok()) ordered = await_default_stream(worker_of(timeline));
        ticket = return_stream(stream);
        // The thread has yet to return a stream that it borrowed inside the scope.
        if (ticket.status().code() == Code::invalid_argument) return of_command("leave", ticket.status());
        if (!ordered.ok()) ticket = of_command("leave", ordered);
    }
    stack.back().nested.reset();
    restore_context(stack.back());
    stack.pop_back();
    return ticket;
}

}  // namespace sluice::runtime
