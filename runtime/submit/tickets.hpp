#pragma once

#include "runtime/objects/stream.hpp"

namespace sluice::runtime {

struct Ticket {
    Handle stream = 0;
    std::uint64_t number = 0;
};

/// The stream may be closed.
Expected<Stream*> find_stream_of(const ReadSection& section, Ticket ticket);
Expected<std::shared_ptr<Stream>> hold_stream_of(Ticket ticket);

Status wait_for_ticket(Ticket ticket, Time deadline);
Status cancel_ticket(Ticket ticket);

/// Set `index` to the first ticket that has ended, or that has not succeeded, and return its outcome.
Status wait_for_any(std::span<const Ticket> tickets, Time deadline, std::uint32_t& index);
Status wait_for_all(std::span<const Ticket> tickets, Time deadline, std::uint32_t& index);

/// Waits for two timed marks, and gives the GPU's time from one to the other.
Expected<Duration> time_between(Ticket from, Ticket to, Time deadline);

/// A wait that has its attachment.
Expected<Draft> draft_wait(const ReadSection& section, const Stream& stream, Ticket awaited);

Expected<Ticket> submit_mark(Handle stream, bool is_timed);
Expected<Ticket> submit_wait(Handle stream, Ticket awaited);
Expected<Ticket> submit_clear(Handle stream);

using Callback = void (*)(void* user, std::int32_t outcome, const char* message);

/// Has the one callback thread call `callback` once, when the command has ended.
Status add_callback(Ticket ticket, Callback callback, void* user);

/// Counts a user's function as one that the client's closing waits for, as long as it lives. It starts the
/// callback thread, so that posting to that cannot fail for want of one.
std::shared_ptr<void> count_pending(std::shared_ptr<Client> client);
/// Has the callback thread run `job`, unless the process is exiting.
void post_callback(std::function<void()> job);

// Tickets' ends as a descriptor that an event loop polls. A notifier belongs to no client.
Expected<Handle> open_notifier(std::int64_t& descriptor);
Status close_notifier(Handle handle);

Status watch_ticket(Handle handle, Ticket ticket, std::uint64_t tag);
/// The outcome of the watched ticket that ended first, or a timeout if there is none to take.
Status take_ended(Handle handle, Ticket& ticket, std::uint64_t& tag);

}  // namespace sluice::runtime
