// Where tickets meet other code's events. Both ways bind during the call, so the event may be reused at once.
#pragma once

#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

Expected<Ticket> submit_event_wait(Handle stream, CUevent event);
Status record_event(Ticket ticket, CUevent event, Time deadline);

}  // namespace sluice::runtime
