// Queued functions: users' own, FFTs and GEMMs.
#include "runtime/interop/stream_loan.hpp"
#include "workers/base/platform/library.hpp"
#include "workers/base/threading/thread_pool.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

class QueuedCall final : public StreamLoan {
public:
    enum class Kind { library, users, users_with_clean_up };

    QueuedCall(const Stream& stream, Function function, Kind kind, std::uint32_t cost)
        : StreamLoan(stream.timeline, cost), kind_(kind), function_(std::move(function)) {
        // The shim would see a library's calls, and may have them wait for the worker.
        is_brief = kind == Kind::library && platform::covered_driver == nullptr;
    }

    std::optional<Status> run_in_batch(std::uint64_t number) override {
        Status outcome = run({{timeline, number}, false});
        return outcome.code() != Turn::declined().code() ? std::optional(std::move(outcome)) : std::nullopt;
    }

    void begin() override try {
        static auto* const helpers = new ThreadPool("sluice-call");
        note_begun(Clock::now());
        Held held = std::static_pointer_cast<QueuedCall>(command_hold);
        if (aftermath != nullptr) return aftermath->next.swap(held), aftermath->has_next.store(true);
        helpers->post([call = std::move(held)]() mutable {
            // Entering the context then costs each function nothing.
            const Context& context = call->timeline->hub().context();
            if (!is_exiting && !context.driver->is_stale())
                context.driver->context_set_current(context.handle);
            while (call) call = call->serve();
        });
    } catch (const std::exception&) {
        give_back({Code::no_memory, "no thread could be started for the function"});
    }

    void release() noexcept override {
        if (kind_ != Kind::users_with_clean_up || aftermath == nullptr) return StreamLoan::release();
        const platform::WaitForMemory patient;
        aftermath->spent.reserve(usual_spent);
        aftermath->spent.push_back(std::move(command_hold));
    }

private:
    using Held = std::shared_ptr<QueuedCall>;
    /// What a helper meets while it issues.
    struct Aftermath {
        Held next;
        std::atomic<bool> has_next = false;
        std::vector<std::shared_ptr<StreamLoan>> spent;
    };
    static constexpr std::size_t usual_spent = 32;

    /// Runs the function, and goes on to issue what follows it. That saves two hand-overs between threads,
    /// and if the function has filled a hardware queue, it is not the worker that blocks. Returns the
    /// stream's next function, if its turn has come.
    Held serve() {
        const Time now = Clock::now();
        note_begun(now);
        note_borrowing(*timeline, true, now);
        // A stream is lent only when all before the loan has been issued.
        Status outcome = run({{timeline, timeline->issued() + 1}, true});
        std::optional<Attendance> attendance(*timeline);
        const Time returned_at = give_back(std::move(outcome));
        Aftermath met;
        const auto issue = [&] {
            if (is_exiting) return true;
            aftermath = &met;
            if (timeline->backlog() > 0)
                issue_through(*timeline, timeline->last_submitted(), met.has_next, InContext::no);
            aftermath = nullptr;
            // Their memory is another thread's, so freeing each would take this one as long as a launch does.
            if (!met.spent.empty()) post_callback([spent = std::exchange(met.spent, {})] {});
            return met.has_next.load();
        };
        const bool has_next = issue();
        attendance.reset();
        // The worker leaves a stream that is often lent alone for this long, and the driver's data is in this
        // core's cache.
        if (!has_next && timeline->right.is_often_borrowed)
            spin_until(issue, spin_times().worker, returned_at + attention_span);
        return std::move(met.next);
    }

    Status run(const Turn& turn) {
        // What the function uses may already have been destroyed.
        if (is_exiting) return Status(Code::closed);
        const NoWaiting rule(NoWaiting::Who::queued_function);
        const ContextScope scope(timeline->hub().context());
        SLUICE_TRY(scope.status());
        const trace::Span span("queued function", timeline->id);
        Status outcome;
        try {
            outcome = function_(turn);
        } catch (const std::exception& exception) {
            outcome = {Code::function_failed, exception.what()};
        } catch (...) {
            outcome = {Code::function_failed, "the function threw an exception"};
        }
        Status stray = end_stray_capture();
        return outcome.ok() ? std::move(stray) : std::move(outcome);
    }

    /// Set on a helper while it issues.
    static inline thread_local Aftermath* aftermath = nullptr;

    const Kind kind_;
    const Function function_;
};

Draft draft_of(const Stream& stream, Function function, QueuedCall::Kind kind, std::uint32_t cost) {
    const auto call = std::make_shared<QueuedCall>(stream, std::move(function), kind, cost);
    call->command_hold = call;
    return {ir::Lend{true}, call.get()};
}

}  // namespace

Draft draft_call(const Stream& stream, Function function, bool has_clean_up) {
    using enum QueuedCall::Kind;
    return draft_of(stream, std::move(function), has_clean_up ? users_with_clean_up : users,
                    Loan::unknown_cost);
}

Draft draft_library_call(const Stream& stream, Function function, std::uint32_t cost) {
    return draft_of(stream, std::move(function), QueuedCall::Kind::library, cost);
}

}  // namespace sluice::runtime
