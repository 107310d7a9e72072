// Events, queued functions, borrowing, scopes, and what other code unloads or resets.
#include "guard.hpp"
#include "runtime/interop/events.hpp"
#include "runtime/interop/loans.hpp"
#include "runtime/interop/scopes.hpp"
#include "runtime/objects/forgetting.hpp"
#include "shim_hooks.hpp"

using namespace sluice;
using namespace sluice::api;

namespace {

/// Has the driver given all that the shim has accepted from the program.
void catch_up_with_shim() {
    runtime::Process* const process = runtime::process_if_started();
    if (process != nullptr && sluice_shim_is_active() != 0) process->workers.drain_foreign_streams();
}

/// The shim may still hold the program's earlier records of the event, and waits for it.
Status catch_up_with(CUevent event) {
    SLUICE_TRY(require(event, "event"));
    catch_up_with_shim();
    return {};
}

Status invoke_function(sluice_function function, void* user, CUstream stream) {
    sluice_error error;
    error.message[0] = '\0';
    const std::int32_t result = function(user, stream, &error);
    if (result == 0) return {};
    const std::string_view said(error.message, strnlen(error.message, sizeof error.message));
    if (said.empty()) return failure(Code::function_failed, "the function returned ", result);
    return failure(Code::function_failed, said);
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
    return guard(error, [&] {
        SLUICE_TRY(catch_up_with(event));
        return runtime::record_event(ticket_of(ticket), event, deadline_of(timeout));
    });
}

sluice_status sluice_stream_call(sluice_stream stream, sluice_function function, sluice_clean_up clean_up,
                                 void* user, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&]() -> Submitted {
        SLUICE_TRY(require(reinterpret_cast<const void*>(function), "function"));
        runtime::Call queued{[function, user](CUstream raw) { return invoke_function(function, user, raw); },
                             {}};
        if (clean_up != nullptr) queued.clean_up = [clean_up, user] { clean_up(user); };
        return runtime::submit_call(stream, std::move(queued));
    });
}

sluice_status sluice_stream_borrow(sluice_stream stream, int64_t timeout, CUstream* raw,
                                   sluice_error* error) {
    return guard(error, [&] {
        SLUICE_TRY(require(raw, "raw"));
        *raw = nullptr;
        SLUICE_LET(borrowed, runtime::borrow_stream(stream, deadline_of(timeout)));
        *raw = borrowed.raw;
        return Status{};
    });
}

sluice_status sluice_stream_return(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] { return runtime::return_stream(stream); });
}

sluice_status sluice_stream_enter(sluice_stream stream, int64_t timeout, sluice_error* error) {
    return guard(error, [&] {
        const Time deadline = deadline_of(timeout);
        catch_up_with_shim();
        return runtime::enter_scope(stream, deadline);
    });
}

sluice_status sluice_stream_leave(sluice_stream stream, sluice_ticket* ticket, sluice_error* error) {
    return guard_ticket(ticket, error, [&] {
        const platform::WaitForMemory patient;
        catch_up_with_shim();
        return runtime::leave_scope(stream);
    });
}

sluice_status sluice_kernel_forget(const void* const* functions, uint32_t count, int64_t timeout,
                                   sluice_error* error) {
    return guard(error, [&] {
        if (count > 0) SLUICE_TRY(require(functions, "functions"));
        return runtime::forget_kernels({functions, count}, deadline_of(timeout));
    });
}

sluice_status sluice_gpu_release(int32_t ordinal, int64_t timeout, sluice_error* error) {
    return guard(error, [&] {
        const Time deadline = deadline_of(timeout);
        const auto release = [&] { return runtime::release_gpu(ordinal, deadline); };
        if (runtime::process_if_started() != nullptr && !runtime::is_exiting &&
            sluice_shim_is_active() != 0) {
            catch_up_with_shim();
            return shim::without_workers(release);
        }
        return release();
    });
}
