// The ways to learn that a command has ended.
#include "runtime/submit/tickets.hpp"
#include "guard.hpp"

using namespace sluice;
using namespace sluice::api;

namespace {

template <class Wait>
sluice_status wait_for_several(Wait wait, const sluice_ticket* tickets, uint32_t count, int64_t timeout,
                               uint32_t* index, sluice_error* error) {
    return guard_wait(timeout, error, [&](Time deadline) {
        if (count > 0) SLUICE_TRY(require(tickets, "tickets"));
        std::vector<runtime::Ticket> list(count);
        std::transform(tickets, tickets + count, list.begin(), ticket_of);
        std::uint32_t found = 0;
        Status status = wait(list, deadline, found);
        if (index != nullptr) *index = found;
        return status;
    });
}

}  // namespace

sluice_status sluice_ticket_wait(sluice_ticket ticket, int64_t timeout, sluice_error* error) {
    return guard_wait(timeout, error,
                      [&](Time deadline) { return runtime::wait_for_ticket(ticket_of(ticket), deadline); });
}

sluice_status sluice_ticket_cancel(sluice_ticket ticket, sluice_error* error) {
    return guard(error, [&] { return runtime::cancel_ticket(ticket_of(ticket)); });
}

sluice_status sluice_ticket_then(sluice_ticket ticket, sluice_callback callback, void* user,
                                 sluice_error* error) {
    return guard(error, [&] {
        SLUICE_TRY(require(reinterpret_cast<const void*>(callback), "callback"));
        return runtime::add_callback(ticket_of(ticket), callback, user);
    });
}

sluice_status sluice_ticket_wait_any(const sluice_ticket* tickets, uint32_t count, int64_t timeout,
                                     uint32_t* index, sluice_error* error) {
    return wait_for_several(runtime::wait_for_any, tickets, count, timeout, index, error);
}

sluice_status sluice_ticket_wait_all(const sluice_ticket* tickets, uint32_t count, int64_t timeout,
                                     uint32_t* index, sluice_error* error) {
    return wait_for_several(runtime::wait_for_all, tickets, count, timeout, index, error);
}

sluice_status sluice_ticket_elapsed(sluice_ticket from, sluice_ticket to, int64_t timeout,
                                    int64_t* nanoseconds, sluice_error* error) {
    return guard_wait(timeout, error, [&](Time deadline) {
        SLUICE_TRY(require(nanoseconds, "nanoseconds"));
        SLUICE_LET(time, runtime::time_between(ticket_of(from), ticket_of(to), deadline));
        *nanoseconds = std::chrono::nanoseconds(time).count();
        return Status{};
    });
}

sluice_status sluice_notifier_open(sluice_notifier* notifier, int64_t* descriptor, sluice_error* error) {
    return guard_handle(notifier, error, [&]() -> Expected<runtime::Handle> {
        SLUICE_TRY(require(descriptor, "descriptor"));
        *descriptor = -1;
        return runtime::open_notifier(*descriptor);
    });
}

sluice_status sluice_notifier_close(sluice_notifier notifier, sluice_error* error) {
    return guard(error, [&] { return runtime::close_notifier(notifier); });
}

sluice_status sluice_notifier_watch(sluice_notifier notifier, sluice_ticket ticket, uint64_t tag,
                                    sluice_error* error) {
    return guard(error, [&] { return runtime::watch_ticket(notifier, ticket_of(ticket), tag); });
}

sluice_status sluice_notifier_take(sluice_notifier notifier, sluice_ticket* ticket, uint64_t* tag,
                                   sluice_error* error) {
    return guard(error, [&] {
        runtime::Ticket ended;
        std::uint64_t its_tag = 0;
        Status outcome = runtime::take_ended(notifier, ended, its_tag);
        if (ticket != nullptr) *ticket = {ended.stream, ended.number};
        if (tag != nullptr) *tag = its_tag;
        return outcome;
    });
}
