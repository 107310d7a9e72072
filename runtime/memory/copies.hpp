// The way from a drafted transfer to its ticket.
#pragma once

#include "runtime/memory/transfers.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice::runtime {

/// Captures the transfer's source in staging. One of over a chunk becomes an ir::Upload, whose feed is
/// returned for pouring.
Expected<Feed*> stage_source(Timeline& timeline, Transfer& transfer);

/// An upload that has been submitted, and has yet to be poured.
struct Pouring {
    Feed* feed = nullptr;
    std::shared_ptr<Timeline> timeline;
    ir::Region source;
};

Taken try_submit_transfer(const Attempt& attempt, Expected<Transfer> drafted, Pouring& pouring);

template <class MakeDraft>
Expected<Ticket> submit_transfer(Handle stream, const char* name, MakeDraft draft) {
    Pouring pouring;
    auto ticket = enqueue(stream, name, [&](Attempt& attempt) {
        return try_submit_transfer(attempt, draft(attempt), pouring);
    });
    const Status poured = ticket.ok() && pouring.feed != nullptr
                              ? pouring.feed->pour(*pouring.timeline, pouring.source)
                              : Status{};
    return poured.ok() ? finish_if_synchronous(std::move(ticket)) : of_command(name, poured);
}

}  // namespace sluice::runtime
