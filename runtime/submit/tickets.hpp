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

}  // namespace sluice::runtime
