// Tickets' ends as a descriptor that an event loop polls. A notifier belongs to no client.
#pragma once

#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

Expected<Handle> open_notifier(std::int64_t& descriptor);
Status close_notifier(Handle handle);

Status watch_ticket(Handle handle, Ticket ticket, std::uint64_t tag);
/// The outcome of the watched ticket that ended first, or a timeout if there is none to take.
Status take_ended(Handle handle, Ticket& ticket, std::uint64_t& tag);

}  // namespace sluice::runtime
