#include "runtime/submit/tickets.hpp"

#include <list>

#include "workers/base/platform/pollable.hpp"

namespace sluice::runtime {
namespace {

/// Bounds the memory that a stalled event loop can tie up.
constexpr std::size_t most_watched = std::size_t{1} << 20U;

struct Notifier : Object {
    static constexpr Kind kind = Kind::notifier;

    struct Watch {
        Ticket ticket;
        std::uint64_t tag = 0;
        Status outcome;
    };

    Notifier() : Object(nullptr) {}

    std::mutex mutex;
    /// Raised exactly while `ended` is not empty.
    platform::Pollable pollable;
    /// Lists, so that a worker moves a watch across with no need of the heap.
    std::list<Watch> pending;
    std::list<Watch> ended;
};

}  // namespace

Expected<Handle> open_notifier(std::int64_t& descriptor) {
    const auto notifier = std::make_shared<Notifier>();
    SLUICE_TRY(notifier->pollable.open());
    SLUICE_LET(handle, enter_handle(notifier));
    descriptor = notifier->pollable.descriptor();
    return handle;
}

Status close_notifier(Handle handle) {
    SLUICE_LET(notifier, withdraw<Notifier>(handle));
    const std::lock_guard lock(notifier->mutex);
    notifier->pollable.close();
    return {};
}

Status watch_ticket(Handle handle, Ticket ticket, std::uint64_t tag) {
    SLUICE_LET(notifier, hold<Notifier>(handle));
    SLUICE_LET(stream, hold_stream_of(ticket));
    std::unique_lock lock(notifier->mutex);
    if (notifier->pending.size() + notifier->ended.size() >= most_watched)
        return failure(Code::full, "the notifier already watches ", most_watched,
                       " tickets that have not been taken");
    const auto watch = notifier->pending.insert(notifier->pending.end(), {ticket, tag, {}});
    lock.unlock();
    stream->timeline->watch(ticket.number, [notifier = notifier, watch](Status outcome) {
        const std::lock_guard ending(notifier->mutex);
        watch->outcome = std::move(outcome);
        if (notifier->ended.empty()) notifier->pollable.raise();
        notifier->ended.splice(notifier->ended.end(), notifier->pending, watch);
    });
    return {};
}

Status take_ended(Handle handle, Ticket& ticket, std::uint64_t& tag) {
    SLUICE_LET(notifier, hold<Notifier>(handle));
    const std::lock_guard lock(notifier->mutex);
    if (notifier->ended.empty()) return {Code::timeout, "no watched ticket has ended"};
    Notifier::Watch watch = std::move(notifier->ended.front());
    notifier->ended.pop_front();
    if (notifier->ended.empty()) notifier->pollable.lower();
    ticket = watch.ticket;
    tag = watch.tag;
    return std::move(watch.outcome);
}

}  // namespace sluice::runtime
