#include "runtime/submit/tickets.hpp"

#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

/// Bounds the memory that a stalled callback thread can tie up.
constexpr std::uint64_t most_pending_callbacks = std::uint64_t{1} << 20U;

JobThread& callback_thread() {
    static auto* const thread = new JobThread("sluice-callback");
    return *thread;
}

}  // namespace

std::shared_ptr<void> count_pending(std::shared_ptr<Client> client) {
    callback_thread();
    ++client->pending_callbacks;
    return {nullptr, [held = std::move(client)](void* /*none*/) {
                --held->pending_callbacks;
                held->callback_finished.notify();
            }};
}

void post_callback(std::function<void()> job) {
    callback_thread().post([job = std::move(job)] {
        // What the callback uses may already have been destroyed.
        if (is_exiting) return;
        const NoWaiting rule(NoWaiting::Who::callback);
        const platform::WaitForMemory impatient(false);
        const trace::Span span("callback");
        job();
    });
}

Status add_callback(Ticket ticket, Callback callback, void* user) {
    SLUICE_LET(stream, hold_stream_of(ticket));
    if (stream->client->pending_callbacks >= most_pending_callbacks) {
        return failure(Code::full, "the client already has ", most_pending_callbacks, " callbacks pending");
    }
    const auto pending = count_pending(stream->client);
    stream->timeline->watch(ticket.number, [callback, user, pending](Status outcome) {
        post_callback([callback, user, pending, outcome = std::move(outcome)] {
            callback(user, static_cast<std::int32_t>(outcome.code()), outcome.c_str());
        });
    });
    return {};
}

}  // namespace sluice::runtime
