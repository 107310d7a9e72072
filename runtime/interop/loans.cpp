#include "runtime/interop/loans.hpp"

#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"
#include "runtime/submit/callbacks.hpp"
#include "runtime/submit/submit.hpp"
#include "workers/base/platform/per_thread.hpp"
#include "workers/base/threading/thread_pool.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/issue/steps/loan.hpp"

namespace sluice::runtime {
namespace {

/// What the worker gets, past the timeout, to hand over a stream that has no backlog.
constexpr std::chrono::milliseconds handing_time{50};

/// Shared by its command and by the thread that has the stream, either of which may be done first.
class StreamLoan : public Loan, public std::enable_shared_from_this<StreamLoan> {
public:
    Taken try_submit_to(const Stream& stream, bool is_call) {
        timeline = stream.timeline;
        command_hold_ = shared_from_this();
        return or_undo([&] { return timeline->try_submit(ir::Lend{is_call}, this); },
                       [this] { command_hold_.reset(); });
    }

    void give_back(Status outcome) {
        note_borrowing(*timeline, false);
        Loan::give_back(std::move(outcome), timeline->hub().doorbell);
    }

    /// Call it with the context current, when the other code is done. A capture left open would swallow all
    /// later commands.
    Status end_stray_capture() const {
        const Driver& driver = *timeline->hub().context().driver;
        CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
        if (is_exiting || driver.is_stale() ||
            driver.stream_is_capturing(timeline->stream, &capture) != CUDA_SUCCESS ||
            capture == CU_STREAM_CAPTURE_STATUS_NONE) {
            return {};
        }
        CUgraph graph = nullptr;
        driver.stream_end_capture(timeline->stream, &graph);
        const OwnedGraph dropped(driver, graph);
        return {Code::function_failed, "the stream was left capturing a graph, which has been dropped"};
    }

    std::shared_ptr<Timeline> timeline;

protected:
    ~StreamLoan() = default;

    /// For release(): keeps the loan alive until that returns.
    std::shared_ptr<StreamLoan> let_go() { return std::move(command_hold_); }

private:
    std::shared_ptr<StreamLoan> command_hold_;
};

class QueuedCall final : public StreamLoan {
public:
    explicit QueuedCall(Call call) : call_(std::move(call)) {}

    void begin() override {
        static auto* const helpers = new ThreadPool("sluice-call");
        try {
            helpers->post([self = std::static_pointer_cast<QueuedCall>(shared_from_this())] {
                self->give_back(self->run());
                self->clean_up();
            });
            has_begun_ = true;
        } catch (const std::exception&) {
            give_back({Code::no_memory, "no thread could be started for the function"});
        }
    }

    void release() noexcept override {
        const auto self = let_go();
        if (!has_begun_) clean_up();
    }

    std::shared_ptr<PendingCallback> pending;

private:
    [[nodiscard]] Status run() const {
        // What the function uses may already have been destroyed.
        if (is_exiting) return Status(Code::closed);
        const NoWaiting rule(NoWaiting::Who::queued_function);
        const ContextScope scope(timeline->hub().context());
        SLUICE_TRY(scope.status());
        const trace::Span span("queued function", timeline->id);
        Status outcome;
        try {
            const platform::WaitForMemory impatient(false);
            outcome = call_.function(timeline->stream);
        } catch (const std::exception& exception) {
            outcome = {Code::function_failed, exception.what()};
        } catch (...) {
            outcome = {Code::function_failed, "the function threw an exception"};
        }
        Status stray = end_stray_capture();
        return outcome.ok() ? std::move(stray) : std::move(outcome);
    }

    /// After the stream has been given back, because destroying what the function holds may wait for it.
    void clean_up() {
        auto counted = std::move(pending);
        if (call_.clean_up) post_callback([job = call_.clean_up, counted = std::move(counted)] { job(); });
    }

    const Call call_;
    /// The issuer's.
    bool has_begun_ = false;
};

class Borrowing final : public StreamLoan {
public:
    void begin() override {
        has_begun = true;
        timeline->notify();
    }

    void release() noexcept override {
        const auto self = let_go();
        is_over = true;
        timeline->notify();
    }

    std::atomic<bool> has_begun = false;
    std::atomic<bool> is_over = false;
};

/// A stream that this thread has now.
struct Borrowed {
    Borrowed(Ticket taken, std::shared_ptr<Borrowing> begun)
        : ticket(taken), loan(std::move(begun)), scope(loan->timeline->hub().context()) {}

    Ticket ticket;
    std::shared_ptr<Borrowing> loan;
    ContextScope scope;
    NoWaiting rule{NoWaiting::Who::borrower};
};

/// The latest last. What is left when the thread ends is failed, so that its stream does not hang.
struct BorrowedStack : std::vector<std::unique_ptr<Borrowed>> {
    BorrowedStack() = default;
    BorrowedStack(const BorrowedStack&) = delete;
    BorrowedStack& operator=(const BorrowedStack&) = delete;
    ~BorrowedStack() {
        for (; !empty(); pop_back()) {
            // The driver may already have dropped its own state of this thread.
            back()->scope.abandon();
            if (!is_forked)
                back()->loan->give_back(
                    {Code::function_failed, "the thread ended without returning the stream"});
        }
    }
};

Status check_may_borrow(Handle stream, Time deadline) {
    if (may_wait()) return {};
    const auto& borrowed = platform::per_thread<BorrowedStack>();
    if (borrowed.empty()) return may_not_wait();
    if (std::any_of(borrowed.begin(), borrowed.end(),
                    [&](const auto& entry) { return entry->ticket.stream == stream; }))
        return failure(Code::would_block, "this thread has already borrowed the stream");
    if (deadline != never) return {};
    return failure(Code::would_block,
                   "a thread that has borrowed one stream needs a timeout to borrow another");
}

/// Waits for room in the stream too, as long as the deadline allows and whatever the stream's policy.
Expected<Ticket> submit_borrowing(Handle stream, Borrowing& loan, Time deadline) {
    using namespace std::chrono_literals;
    return enqueue(stream, "borrow", [&](Attempt& attempt) -> Taken {
        Timeline& timeline = *attempt.stream.timeline;
        const std::uint64_t retired = timeline.retired();
        SLUICE_LET(number, loan.try_submit_to(attempt.stream, false));
        if (number != no_room) return number;
        return attempt.prepare([&timeline, retired, deadline] {
            if (has_passed(deadline))
                return failure(Code::timeout, "the stream is full, and no room came in time");
            timeline.wait_retired(retired + 1, std::min(deadline, Clock::now() + 20ms));
            return Status{};
        });
    });
}

Status await_turn(Borrowing& loan, std::uint64_t number, Time deadline) {
    Timeline& timeline = *loan.timeline;
    const auto is_decided = [&] { return loan.has_begun || loan.is_over || timeline.has_ended(); };
    const trace::Span span("drain, to borrow", timeline.id, number);
    issue_to_borrow(timeline, deadline, is_decided);
    if (!timeline.wait_until(is_decided, deadline)) {
        const bool is_next = std::max(timeline.issued(), timeline.completed()) + 1 >= number;
        if (!is_next || !timeline.wait_until(is_decided, Clock::now() + handing_time))
            return failure(Code::timeout, "the stream's earlier commands were not issued in time");
    }
    if (timeline.has_ended()) return timeline.ending();
    return loan.has_begun ? Status{} : timeline.failures.outcome(number);
}

}  // namespace

Expected<Ticket> submit_call(Handle stream, Call call) {
    prepare_callbacks();
    const auto loan = std::make_shared<QueuedCall>(std::move(call));
    auto ticket = enqueue(stream, "call", [&](Attempt& attempt) {
        if (!loan->pending) loan->pending = std::make_shared<PendingCallback>(attempt.stream.client);
        return loan->try_submit_to(attempt.stream, true);
    });
    // The function has been taken over, so even a synchronous failure is left to the ticket.
    if (ticket.ok()) std::ignore = finish_if_synchronous(*ticket);
    return ticket;
}

Expected<Lent> borrow_stream(Handle stream, Time deadline) {
    if (const Status allowed = check_may_borrow(stream, deadline); !allowed.ok())
        return of_command("borrow", allowed);
    const auto loan = std::make_shared<Borrowing>();
    auto& borrowed = platform::per_thread<BorrowedStack>();
    SLUICE_LET(ticket, submit_borrowing(stream, *loan, deadline));
    Status status = await_turn(*loan, ticket.number, deadline);
    if (status.ok()) {
        status = borrowed.emplace_back(std::make_unique<Borrowed>(ticket, loan))->scope.status();
        if (status.ok()) return Lent{loan->timeline->stream, ticket};
        borrowed.pop_back();
    }
    // The command stays, and does nothing when its turn comes.
    loan->give_back({});
    return of_command("borrow", status);
}

Expected<Ticket> return_stream(Handle stream) {
    const platform::WaitForMemory patient;
    auto& borrowed = platform::per_thread<BorrowedStack>();
    if (borrowed.empty() || borrowed.back()->ticket.stream != stream) {
        return failure(Code::invalid_argument,
                       "return: the stream is not the one that this thread borrowed last");
    }
    const Ticket ticket = borrowed.back()->ticket;
    const std::shared_ptr<Borrowing> loan = borrowed.back()->loan;
    Status outcome = loan->end_stray_capture();
    borrowed.pop_back();
    loan->give_back(std::move(outcome));
    return finish_if_synchronous(ticket);
}

}  // namespace sluice::runtime
