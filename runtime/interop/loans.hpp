// Two ways for other libraries to put work on a stream, in order: a queued function, and borrowing.
#pragma once

#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

struct Call {
    /// On a helper thread, with the context current.
    std::function<Status(CUstream)> function;
    /// On the callback thread, once the function has returned or will never run. It may be empty.
    std::function<void()> clean_up;
};

Expected<Ticket> submit_call(Handle stream, Call call);

struct Lent {
    CUstream raw = nullptr;
    /// What returning it will give.
    Ticket ticket;
};

/// Leaves the context current on this thread, until the same thread returns the stream.
Expected<Lent> borrow_stream(Handle stream, Time deadline);
Expected<Ticket> return_stream(Handle stream);

}  // namespace sluice::runtime
