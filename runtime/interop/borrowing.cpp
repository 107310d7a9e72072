// Borrowing, and scopes. Both belong to the thread that began them.
#include <deque>

#include "runtime/interop/stream_loan.hpp"
#include "runtime/submit/submit.hpp"
#include "workers/base/platform/per_thread.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

/// What the worker gets, past the timeout, to hand over a stream that has no backlog.
constexpr std::chrono::milliseconds handing_time{50};
/// A loan that has cost this much ends, so that credits are counted and real frees have their turn.
constexpr std::uint32_t most_renewed_cost = Loan::most_cost / 3;

class Borrowing final : public StreamLoan {
public:
    using StreamLoan::StreamLoan;
    void begin() override {
        has_begun = true;
        timeline->notify();
    }

    void release() noexcept override {
        const auto last = std::move(command_hold);
        if (has_begun) return;
        is_skipped = true;
        timeline->notify();
    }

    std::atomic<bool> has_begun = false;
    std::atomic<bool> is_skipped = false;
};

/// A stream that this thread has now.
struct Borrowed {
    Borrowed(Ticket taken, std::shared_ptr<Borrowing> begun)
        : ticket(taken), loan(std::move(begun)), scope(loan->timeline->hub().context()) {}

    Ticket ticket;
    std::shared_ptr<Borrowing> loan;
    ContextScope scope;
    NoWaiting rule{NoWaiting::Who::borrower};
    /// Set for a scope: the thread's context before.
    std::optional<CUcontext> outer_context;
    /// Set for a scope inside another on the same stream, whose loan it shares.
    bool is_nested = false;
};

/// The latest last. What is left when the thread ends is failed, so that its stream does not hang.
struct BorrowedStack : std::deque<Borrowed> {
    BorrowedStack() = default;
    BorrowedStack(const BorrowedStack&) = delete;
    BorrowedStack& operator=(const BorrowedStack&) = delete;
    ~BorrowedStack() {
        for (; !empty(); pop_back()) {
            // The driver may already have dropped its own state of this thread.
            back().scope.abandon();
            if (!is_forked && !back().is_nested)
                back().loan->give_back(
                    {Code::function_failed, "the thread ended without returning the stream"});
        }
    }

    /// The last that was returned, if its ticket has been given to nobody.
    Ticket renewable_ticket;
    std::weak_ptr<Borrowing> renewable;
};

Status check_may_borrow(Handle stream, Time deadline) {
    if (may_wait()) return {};
    const auto& borrowed = platform::per_thread<BorrowedStack>();
    if (borrowed.empty()) return may_not_wait();
    if (std::any_of(borrowed.begin(), borrowed.end(),
                    [&](const auto& entry) { return entry.ticket.stream == stream; }))
        return failure(Code::would_block, "this thread has already borrowed the stream");
    if (deadline != never) return {};
    return failure(Code::would_block,
                   "a thread that has borrowed one stream needs a timeout to borrow another");
}

/// Borrowings in a row are one loan, with no signal between them, unless someone may be waiting for the
/// first.
std::shared_ptr<Borrowing> try_to_renew(BorrowedStack& borrowed, Handle stream, const Timeline& timeline) {
    const Ticket last = std::exchange(borrowed.renewable_ticket, {});
    if (last.stream != stream || !timeline.is_last_and_unwanted(last.number)) return nullptr;
    std::shared_ptr<Borrowing> loan = borrowed.renewable.lock();
    return loan && loan->presumed_cost < most_renewed_cost && loan->try_to_renew() ? loan : nullptr;
}

/// Waits for room in the stream too, as long as the deadline allows and whatever the stream's policy.
Expected<Ticket> submit_borrowing(BorrowedStack& borrowed, Handle stream, std::shared_ptr<Borrowing>& loan,
                                  Time deadline, std::uint32_t cost) {
    using namespace std::chrono_literals;
    return enqueue(stream, "borrow", [&](Attempt& attempt) -> Taken {
        Timeline& timeline = *attempt.stream.timeline;
        const std::uint64_t last = borrowed.renewable_ticket.number;
        if (cost == Loan::unknown_cost) loan = try_to_renew(borrowed, stream, timeline);
        if (loan) return last;
        const std::uint64_t retired = timeline.retired();
        loan = std::make_shared<Borrowing>(attempt.stream.timeline, cost);
        loan->command_hold = loan;
        const std::uint64_t number = timeline.try_submit_or_release({ir::Lend{}, loan.get()});
        if (number != no_room) return number;
        loan = nullptr;
        return attempt.prepare([&timeline, retired, deadline] {
            if (has_passed(deadline))
                return failure(Code::timeout, "the stream is full, and no room came in time");
            timeline.wait_retired(retired + 1, std::min(deadline, Clock::now() + 20ms));
            return Status{};
        });
    });
}

/// With the context entered.
Status await_turn(Borrowing& loan, std::uint64_t number, Time deadline) {
    Timeline& timeline = *loan.timeline;
    const auto is_decided = [&] { return loan.has_begun || loan.is_skipped || timeline.has_ended(); };
    const trace::Span span("drain, to borrow", timeline.id, number);
    if (deadline == never) {
        // Before the right is let go, so that the worker does not begin to poll.
        note_borrowing(timeline, true, Clock::now());
        if (!loan.has_begun) issue_through(timeline, number, loan.has_begun, InContext::yes);
        if (loan.has_begun && !timeline.has_ended()) return {};
        note_borrowing(timeline, false, Clock::now());
    }
    leave_to_worker(timeline);
    if (!timeline.wait_until(is_decided, deadline)) {
        const bool is_next = std::max(timeline.issued(), timeline.completed()) + 1 >= number;
        if (!is_next || !timeline.wait_until(is_decided, Clock::now() + handing_time))
            return failure(Code::timeout, "the stream's earlier commands were not issued in time");
    }
    if (timeline.has_ended()) return timeline.ending();
    return loan.has_begun ? Status{} : timeline.failures.outcome(number);
}

/// Has each of the `followers` wait for what is on `leader` now.
Status order_streams(Worker& worker, CUstream leader, std::initializer_list<CUstream> followers,
                     std::string_view what = "ordering the stream with the default stream") {
    return worker.with_context([&](const Driver& driver) {
        SLUICE_LET(event, worker.events.take(driver));
        CUresult result = driver.event_record(event.get(), leader);
        for (CUstream follower : followers) {
            if (result == CUDA_SUCCESS)
                result = driver.stream_wait_event(follower, event.get(), CU_EVENT_WAIT_DEFAULT);
        }
        return driver.check(result, what);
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

}  // namespace

Expected<Lent> borrow_stream(Handle stream, Time deadline, std::uint32_t cost) {
    if (const Status allowed = check_may_borrow(stream, deadline); !allowed.ok())
        return of_command("borrow", allowed);
    std::shared_ptr<Borrowing> loan;
    auto& borrowed = platform::per_thread<BorrowedStack>();
    SLUICE_LET(ticket, submit_borrowing(borrowed, stream, loan, deadline, cost));
    Borrowed& entry = borrowed.emplace_back(ticket, std::move(loan));
    Status status = entry.scope.status();
    if (status.ok()) status = await_turn(*entry.loan, ticket.number, deadline);
    if (status.ok()) {
        entry.loan->note_begun(Clock::now());
        return Lent{entry.loan->timeline->stream, ticket};
    }
    loan = std::move(entry.loan);
    if (is_exiting) entry.scope.abandon();
    borrowed.pop_back();
    // The command stays, and does nothing when its turn comes.
    loan->give_back({});
    return of_command("borrow", status);
}

Expected<Ticket> return_stream(Handle stream, bool is_ticket_wanted) {
    const platform::WaitForMemory patient;
    auto& borrowed = platform::per_thread<BorrowedStack>();
    if (borrowed.empty() || borrowed.back().ticket.stream != stream) {
        return failure(Code::invalid_argument,
                       "return: the stream is not the one that this thread borrowed last");
    }
    const Ticket ticket = borrowed.back().ticket;
    const std::shared_ptr<Borrowing> loan = std::move(borrowed.back().loan);
    const bool is_nested = borrowed.back().is_nested;
    Status outcome = is_nested ? Status{} : loan->end_stray_capture();
    borrowed.pop_back();
    if (is_nested) return ticket;
    const bool may_renew = !is_ticket_wanted && outcome.ok();
    borrowed.renewable_ticket = may_renew ? ticket : Ticket{};
    if (may_renew) {
        borrowed.renewable = loan;
        // However short it was, it may have made a call.
        ++loan->presumed_cost;
    }
    loan->give_back(std::move(outcome));
    return finish_if_synchronous(ticket);
}

Status order_with(Handle stream, Order order, CUstream other, Time deadline) {
    constexpr std::uint32_t entries = 2;
    SLUICE_LET(lent, borrow_stream(stream, deadline, entries));
    Worker& worker = worker_of(*platform::per_thread<BorrowedStack>().back().loan->timeline);
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    const bool is_captured =
        worker.context().driver->stream_is_capturing(other, &capture) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE;
    const auto [leader, follower] =
        order == Order::after ? std::pair(other, lent.raw) : std::pair(lent.raw, other);
    const Status ordered =
        is_captured ? failure(Code::would_block,
                              "the other stream is capturing a graph, which Sluice's commands cannot join")
                    : order_streams(worker, leader, {follower}, "ordering the stream with another");
    const Expected<Ticket> returned = return_stream(stream);
    return ordered.ok() ? returned.status() : ordered;
}

Status enter_scope(Handle stream, Time deadline) {
    auto& borrowed = platform::per_thread<BorrowedStack>();
    CUcontext before = nullptr;
    if (const Process* started = process_if_started()) started->driver.context_get_current(&before);
    const auto outer = std::ranges::find_if(
        borrowed, [&](const auto& each) { return each.outer_context && each.ticket.stream == stream; });
    const bool is_nested = outer != borrowed.end();
    if (is_nested) {
        borrowed.emplace_back(outer->ticket, outer->loan);
    } else if (const Expected<Lent> lent = borrow_stream(stream, deadline); !lent.ok()) {
        return of_command("enter", lent.status());
    }
    Borrowed& entered = borrowed.back();
    entered.outer_context = before;
    entered.is_nested = is_nested;
    // Blocking streams follow the legacy one by themselves, but only once they are given work, and the code
    // may merely synchronize with its per-thread stream.
    const Timeline& timeline = *entered.loan->timeline;
    const Status status = is_nested ? entered.scope.status()
                                    : order_streams(worker_of(timeline), timeline.stream,
                                                    {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD});
    if (status.ok()) return {};
    std::ignore = return_stream(stream);
    return of_command("enter", status);
}

Expected<Ticket> leave_scope(Handle stream) {
    const auto& borrowed = platform::per_thread<BorrowedStack>();
    if (borrowed.empty() || borrowed.back().ticket.stream != stream || !borrowed.back().outer_context)
        return failure(
            Code::invalid_argument,
            "leave: the stream is not the one that this thread entered last, or it has borrowed one since");
    const std::shared_ptr<Timeline> timeline = borrowed.back().loan->timeline;
    CUcontext before = *borrowed.back().outer_context;
    Worker& worker = worker_of(*timeline);
    // An event on the legacy stream follows all blocking streams, the per-thread ones among them.
    Status ordered =
        borrowed.back().is_nested ? Status{} : order_streams(worker, CU_STREAM_LEGACY, {timeline->stream});
    if (!ordered.ok()) ordered = await_default_stream(worker);
    Expected<Ticket> ticket = return_stream(stream);
    // Popping does not suffice after code that has unbound the context, or pushed one and left it.
    const Driver& driver = *worker.context().driver;
    if (CUcontext current = nullptr;
        driver.context_get_current(&current) == CUDA_SUCCESS && current != before)
        driver.context_set_current(before);
    return ordered.ok() ? std::move(ticket) : of_command("leave", ordered);
}

}  // namespace sluice::runtime
