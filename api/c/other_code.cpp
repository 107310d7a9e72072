// Events, queued functions, borrowing, scopes, and what other code unloads or resets.
#include "guard.hpp"
#include "runtime/groups/group.hpp"
#include "runtime/interop/interop.hpp"
#include "runtime/objects/kernel.hpp"
#include "runtime/submit/submit.hpp"
#include "runtime/submit/tickets.hpp"
#include "shim_hooks.hpp"

using namespace sluice;
using namespace sluice::api;

namespace {

/// The shim may still hold the program's earlier records of the event, and waits for it.
Status catch_up_with(CUevent event) {
    SLUICE_TRY(require(event, "event"));
    shim::catch_up();
    return {};
}

sluice_status order(sluice_stream stream, runtime::Order which, CUstream other, int64_t timeout,
                    sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        shim::catch_up();
        return runtime::order_with(stream, which, other != nullptr ? other : CU_STREAM_LEGACY, deadline);
    });
}

/// A user's function, which is cleaned up after when the last command or group that holds it has gone.
struct UserFunction {
    ~UserFunction() {
        const platform::WaitForMemory patient;
        if (clean_up != nullptr)
            runtime::post_callback([job = clean_up, data = user, held = std::move(pending)] { job(data); });
    }

    Status call(CUstream stream) const {
        sluice_error error;
        error.message[0] = '\0';
        const std::int32_t result = [&] {
            const platform::WaitForMemory impatient(false);
            return function(user, stream, &error);
        }();
        if (result == 0) return {};
        const std::string_view said(error.message, strnlen(error.message, sizeof error.message));
        if (said.empty()) return failure(Code::function_failed, "the function returned ", result);
        return failure(Code::function_failed, said);
    }

    sluice_function function = nullptr;
    void* user = nullptr;
    /// Set once the function has been accepted.
    sluice_clean_up clean_up = nullptr;
    std::shared_ptr<void> pending;
};

Expected<std::shared_ptr<UserFunction>> hold_function(sluice_function function, void* user) {
    SLUICE_TRY(require(reinterpret_cast<const void*>(function), "function"));
    // So that an exit lets it run before the program's statics, as far as they exist by now, are destroyed.
    [[maybe_unused]] static const bool is_registered =
        (platform::before_exit(runtime::finish_before_exit), true);
    auto held = std::make_shared<UserFunction>();
    held->function = function;
    held->user = user;
    return held;
}

runtime::Function caller_of(std::shared_ptr<UserFunction> held) {
    return [kept = std::move(held)](const runtime::Turn& turn) { return kept->call(turn.stream()); };
}

}  // namespace

sluice_status sluice_stream_wait_for_event(sluice_stream stream, CUevent event, sluice_ticket* ticket,
                                           sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_TRY(catch_up_with(event));
        return runtime::submit_event_wait(stream, event);
    });
}

sluice_status sluice_ticket_record_event(sluice_ticket ticket, CUevent event, int64_t timeout,
                                         sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        SLUICE_TRY(catch_up_with(event));
        return runtime::record_event(ticket_of(ticket), event, deadline);
    });
}

sluice_status sluice_stream_order_after(sluice_stream stream, CUstream other, int64_t timeout,
                                        sluice_error* error) {
    return order(stream, runtime::Order::after, other, timeout, error);
}

sluice_status sluice_stream_order_before(sluice_stream stream, CUstream other, int64_t timeout,
                                         sluice_error* error) {
    return order(stream, runtime::Order::before, other, timeout, error);
}

sluice_status sluice_stream_call(sluice_stream stream, sluice_function function, sluice_clean_up clean_up,
                                 void* user, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_LET(held, hold_function(function, user));
        SLUICE_LET(taken, runtime::enqueue(stream, "call", [&](runtime::Attempt& attempt) -> runtime::Taken {
                       held->pending = count_pending(attempt.stream.client);
                       return attempt.stream.timeline->try_submit_or_release(
                           draft_call(attempt.stream, caller_of(held), clean_up != nullptr));
                   }));
        held->clean_up = clean_up;
        // The function has been taken over, so even a synchronous failure is left to the ticket.
        std::ignore = runtime::finish_if_synchronous(taken);
        return taken;
    });
}

sluice_status sluice_group_call(sluice_group group, sluice_function function, sluice_clean_up clean_up,
                                void* user, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_LET(held, hold_function(function, user));
        SLUICE_LET(owner, runtime::hold<runtime::Group>(group));
        held->pending = count_pending(owner->client);
        const auto draft = [kept = held](runtime::Attempt& attempt, runtime::Member::Operands /*none*/) {
            return Expected(runtime::Transfer{draft_call(attempt.stream, caller_of(kept), false)});
        };
        SLUICE_TRY(runtime::add_to_group(group, {draft}));
        held->clean_up = clean_up;
        return Status{};
    });
}

sluice_status sluice_stream_borrow(sluice_stream stream, int64_t timeout, CUstream* raw,
                                   sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        SLUICE_TRY(require(raw, "raw"));
        *raw = nullptr;
        SLUICE_LET(borrowed, runtime::borrow_stream(stream, deadline));
        *raw = borrowed.raw;
        return Status{};
    });
}

sluice_status sluice_stream_return(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::return_stream(stream, ticket != nullptr); });
}

sluice_status sluice_stream_enter(sluice_stream stream, int64_t timeout, sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        shim::catch_up();
        return runtime::enter_scope(stream, deadline);
    });
}

sluice_status sluice_stream_leave(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] {
        const platform::WaitForMemory patient;
        shim::catch_up();
        return runtime::leave_scope(stream);
    });
}

sluice_status sluice_kernel_forget(const void* const* functions, uint32_t count, int64_t timeout,
                                   sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        if (count > 0) SLUICE_TRY(require(functions, "functions"));
        return runtime::forget_kernels({functions, count}, deadline);
    });
}

sluice_status sluice_gpu_release(int32_t ordinal, int64_t timeout, sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        return shim::without_workers([&] { return runtime::release_gpu(ordinal, deadline); });
    });
}
