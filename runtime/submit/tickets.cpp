#include "runtime/submit/tickets.hpp"

#include "runtime/process/waiting.hpp"
#include "runtime/submit/submit.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

/// After a failure, `index` is that of the bad ticket.
Expected<std::vector<std::shared_ptr<Timeline>>> hold_timelines(std::span<const Ticket> tickets,
                                                                std::uint32_t& index) {
    std::vector<std::shared_ptr<Timeline>> timelines;
    timelines.reserve(tickets.size());
    const ReadSection section;
    for (index = 0; index < tickets.size(); ++index) {
        auto stream = find_stream_of(section, tickets[index]);
        if (!stream.ok()) return prefixed(stream.status(), "ticket ", index, ": ");
        timelines.push_back((*stream)->timeline);
    }
    return timelines;
}

}  // namespace

Expected<Stream*> find_stream_of(const ReadSection& section, Ticket ticket) {
    auto* stream = section.try_find<Stream>(ticket.stream);
    if (stream == nullptr) {
        if (!ReadSection::is_stale(ticket.stream, Kind::stream))
            return ReadSection::explain(ticket.stream, Kind::stream);
        return failure(Code::expired, "the ticket has expired: only the last ", closed_stream_history,
                       " closed streams are remembered, and none from before the last reset but one");
    }
    const Timeline& timeline = *stream->timeline;
    if (ticket.number == 0 || ticket.number > timeline.last_submitted()) {
        return failure(Code::invalid_handle, "the ticket is invalid: stream ", timeline.id,
                       " has no command ", ticket.number);
    }
    return stream;
}

Expected<std::shared_ptr<Stream>> hold_stream_of(Ticket ticket) {
    const ReadSection section;
    SLUICE_LET(stream, find_stream_of(section, ticket));
    return share(*stream);
}

Status wait_for_ticket(Ticket ticket, Time deadline) {
    SLUICE_LET(stream, hold_stream_of(ticket));
    return wait_if_allowed(deadline, [&](Time allowed) {
        wait_until_completed(*stream->timeline, ticket.number, allowed);
        return stream->timeline->outcome(ticket.number);
    });
}

Status cancel_ticket(Ticket ticket) {
    SLUICE_LET(stream, hold_stream_of(ticket));
    return stream->timeline->cancel(ticket.number);
}

Status wait_for_any(std::span<const Ticket> tickets, Time deadline, std::uint32_t& index) {
    if (tickets.empty()) return failure(Code::invalid_argument, "there is no ticket to wait for");
    SLUICE_LET(timelines, hold_timelines(tickets, index));
    const auto has_any_ended = [&] {
        for (index = 0; index < tickets.size(); ++index) {
            if (timelines[index]->completed() >= tickets[index].number || timelines[index]->has_ended())
                return true;
        }
        return false;
    };
    const auto ask_and_look = [&] {
        for (std::size_t each = 0; each < tickets.size(); ++each)
            timelines[each]->ask_to_wake_at(tickets[each].number);
        return has_any_ended();
    };
    return wait_if_allowed(deadline, [&](Time allowed) {
        const trace::Span span("wait for any ticket");
        const bool has_ended = spin_until(has_any_ended, spin_times().waiter, allowed) ||
                               (allowed != at_once && Timeline::any_changed.wait(ask_and_look, allowed));
        return has_ended ? timelines[index]->outcome(tickets[index].number) : Status(Code::timeout);
    });
}

Status wait_for_all(std::span<const Ticket> tickets, Time deadline, std::uint32_t& index) {
    SLUICE_LET(timelines, hold_timelines(tickets, index));
    return wait_if_allowed(deadline, [&](Time allowed) {
        // A failure is told only when all have ended, because the caller will then free their destinations.
        for (index = 0; index < tickets.size(); ++index) {
            Timeline& timeline = *timelines[index];
            if (!wait_until_completed(timeline, tickets[index].number, allowed) && !timeline.has_ended())
                return Status(Code::timeout);
        }
        for (index = 0; index < tickets.size(); ++index)
            SLUICE_TRY(timelines[index]->outcome(tickets[index].number));
        return Status{};
    });
}

Expected<Duration> time_between(Ticket from, Ticket to, Time deadline) {
    SLUICE_LET(first, hold_stream_of(from));
    SLUICE_LET(second, hold_stream_of(to));
    if (first->device.index != second->device.index) {
        return failure(Code::wrong_device, "the timestamps are of devices ", first->device.index, " and ",
                       second->device.index, ", which have a clock each");
    }
    std::uint32_t index = 0;
    SLUICE_TRY(wait_for_all(std::array{from, to}, deadline, index));
    Worker& worker = *first->device.worker;
    Duration time{};
    SLUICE_TRY(worker.with_context([&](const Driver& driver) {
        SLUICE_LET(between, worker.timestamps.between(driver, {first->timeline->id, from.number},
                                                      {second->timeline->id, to.number}));
        time = between;
        return Status{};
    }));
    return time;
}

Expected<Draft> draft_wait(const ReadSection& section, const Stream& stream, Ticket awaited) {
    SLUICE_LET(target, find_stream_of(section, awaited));
    if (Status known = target->timeline->failures.outcome(awaited.number); known.code() == Code::expired)
        return known;
    const Draft wait = stream.timeline->draft_wait(*target->timeline, awaited.number, false);
    if (wait.attachment == nullptr) return lacks_room();
    return wait;
}

Expected<Ticket> submit_mark(Handle stream, bool is_timed) {
    return submit(stream, is_timed ? "timestamp" : "mark", [&](Attempt& attempt) -> Taken {
        return attempt.stream.timeline->try_submit(ir::Mark{is_timed});
    });
}

Expected<Ticket> submit_wait(Handle stream, Ticket awaited) {
    return submit(stream, "wait", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(wait, draft_wait(attempt.section, attempt.stream, awaited));
        return attempt.stream.timeline->try_submit_or_release(wait);
    });
}

Expected<Ticket> submit_clear(Handle stream) {
    const auto try_once = [](Attempt& attempt) -> Taken {
        return attempt.stream.timeline->try_submit(ir::Clear{});
    };
    return finish_if_synchronous(enqueue(stream, "clear", try_once, Admits::failed_streams_too));
}

}  // namespace sluice::runtime
