// How other code is ordered with a stream: by a queued function, borrowing, a scope, or events.
#pragma once

#include "runtime/submit/tickets.hpp"
#include "workers/issue/steps/loan.hpp"

namespace sluice::runtime {

/// What a queued function is told when it runs.
struct Turn {
    /// Which keeps the function until it ends.
    LastUse command;
    /// False on the thread that is issuing the stream.
    bool may_wait = false;

    [[nodiscard]] CUstream stream() const { return command.timeline->stream; }
    /// For a function that has done nothing, and is to be run again where it may wait.
    static Status declined() { return Status(Code::would_block); }
};

/// Runs with the context current.
using Function = std::function<Status(const Turn&)>;

/// A user's function, which runs on a helper thread. One that `has_clean_up` needs the callback thread when
/// its command has ended, and may be destroyed there.
Draft draft_call(const Stream& stream, Function function, bool has_clean_up);
/// A library's, which whoever issues the stream tries first. It takes about `cost` entries of a hardware
/// queue.
Draft draft_library_call(const Stream& stream, Function function, std::uint32_t cost);

struct Lent {
    CUstream raw = nullptr;
    /// What returning it will give.
    Ticket ticket;
};

/// Leaves the context current on this thread, until the same thread returns the stream.
Expected<Lent> borrow_stream(Handle stream, Time deadline, std::uint32_t cost = Loan::unknown_cost);
Expected<Ticket> return_stream(Handle stream, bool is_ticket_wanted = true);

/// Borrowing for code that knows only the default streams, which are made to wait for the stream's earlier
/// commands.
Status enter_scope(Handle stream, Time deadline);
/// Has the stream wait for the default streams, and restores the thread. A scope inside another on the same
/// stream gives that one's ticket.
Expected<Ticket> leave_scope(Handle stream);

enum class Order { after, before };

/// Puts the stream after or before another of its device, as both are now.
Status order_with(Handle stream, Order order, CUstream other, Time deadline);

/// Both bind during the call, so the event may be reused at once.
Expected<Ticket> submit_event_wait(Handle stream, CUevent event);
Status record_event(Ticket ticket, CUevent event, Time deadline);

}  // namespace sluice::runtime
