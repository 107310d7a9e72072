// Borrowing for code that knows only the default stream. A scope belongs to the thread that entered it.
#pragma once

#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

/// Makes the stream's context current, and has its default streams wait for the stream's earlier commands.
Status enter_scope(Handle stream, Time deadline);

/// Has the stream wait for the default streams, and restores the thread. A scope inside another on the same
/// stream gives that one's ticket.
Expected<Ticket> leave_scope(Handle stream);

}  // namespace sluice::runtime
