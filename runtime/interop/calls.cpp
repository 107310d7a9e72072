// Queued functions: users' own, FFTs and GEMMs.
#include "runtime/interop/stream_loan.hpp"
#include "workers/base/threading/thread_pool.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

class QueuedCall final : public StreamLoan {
public:
    QueuedCall(const Stream& stream, Function function, std::uint32_t cost)
        : StreamLoan(stream.timeline, cost), function_(std::move(function)) {}

    void begin() override try {
        static auto* const helpers = new ThreadPool("sluice-call");
        note_begun();
        helpers->post([this, held = command_hold] { serve(); });
    } catch (const std::exception&) {
        give_back({Code::no_memory, "no thread could be started for the function"});
    }

private:
    void serve() {
        note_begun();
        // A stream is lent only when all before the loan has been issued.
        const std::uint64_t number = timeline->issued() + 1;
        Status outcome = run(number);
        if (cost_so_far() <= unknown_cost || is_exiting) return give_back(std::move(outcome));
        // The function may have filled a hardware queue, and the call that follows it would then block the
        // worker.
        const Attendance attendance(*timeline);
        give_back(std::move(outcome));
        issue_through(*timeline, number);
    }

    [[nodiscard]] Status run(std::uint64_t number) const {
        // What the function uses may already have been destroyed.
        if (is_exiting) return Status(Code::closed);
        const NoWaiting rule(NoWaiting::Who::queued_function);
        const ContextScope scope(timeline->hub().context());
        SLUICE_TRY(scope.status());
        const trace::Span span("queued function", timeline->id);
        Status outcome;
        try {
            outcome = function_({timeline, number});
        } catch (const std::exception& exception) {
            outcome = {Code::function_failed, exception.what()};
        } catch (...) {
            outcome = {Code::function_failed, "the function threw an exception"};
        }
        Status stray = end_stray_capture();
        return outcome.ok() ? std::move(stray) : std::move(outcome);
    }

    const Function function_;
};

}  // namespace

Draft draft_call(const Stream& stream, Function function, std::uint32_t cost) {
    const auto call = std::make_shared<QueuedCall>(stream, std::move(function), cost);
    call->command_hold = call;
    return {ir::Lend{true}, call.get()};
}

}  // namespace sluice::runtime
