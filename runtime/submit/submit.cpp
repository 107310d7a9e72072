#include "runtime/submit/submit.hpp"

#include "runtime/process/waiting.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

using namespace std::chrono_literals;

/// A small stream has room again sooner than a sleeper could be woken.
constexpr Duration spin_for_room = 30us;
/// A blocked caller first waits this long for half the stream to empty, so that it is not woken for each
/// batch.
constexpr Duration wait_for_half = 2ms;
/// Nothing wakes a blocked caller when other streams give staging back, or when its stream is closed.
constexpr Duration staging_interval = 1ms;
constexpr Duration recheck_interval = 20ms;

Time deadline_of(const Stream& stream) {
    if (stream.when_full == WhenFull::refuse || !may_wait()) return at_once;
    return stream.when_full == WhenFull::block ? never : deadline_after(stream.timeout);
}

std::string describe(const Stream& stream, Shortage shortage) {
    switch (shortage) {
        case Shortage::groups:
            return text("the stream is full, at its limit of ", stream.group_limit, " unfinished groups");
        case Shortage::ring:
            return "the ring is full: none of its slots is free";
        case Shortage::events:
            return text("the stream is full, at its limit of ", most_event_waits,
                        " unfinished waits for events");
        case Shortage::launch_tables:
            return text("the stream is full: its unfinished launches may hold ", most_table_bytes,
                        " bytes of tables");
        default:
            return "the stream's share of staging, for copies or for large arguments, is full";
    }
}

Status refusal(const Stream& stream, bool is_full, Shortage shortage) {
    const std::string cause = is_full ? text("the stream is full, at its capacity of ",
                                             stream.timeline->options.capacity, " unfinished commands")
                                      : describe(stream, shortage);
    if (stream.when_full == WhenFull::refuse) return failure(Code::full, cause);
    if (!may_wait())
        return failure(Code::would_block, cause, ", and ", NoWaiting::subject(), " may not wait");
    return failure(Code::timeout, cause, ", and no room came in time");
}

}  // namespace

Status BackPressure::wait(const Stream& stream, Shortage shortage) {
    Timeline& timeline = *stream.timeline;
    hook::point("room.look");
    const std::uint64_t retired = timeline.retired();
    // Room that is not yet retired would double the backlog, so only a submit that could be refused counts
    // it.
    const bool blocks = stream.when_full == WhenFull::block && may_wait();
    const bool is_full = !(blocks ? timeline.has_room() : timeline.has_room_exactly());
    // Room may have come meanwhile, or finished commands may merely not have given their staging back yet.
    if (!is_full && early_retries_ < 2) {
        if (++early_retries_ == 2 && shortage != Shortage::groups && shortage != Shortage::ring)
            timeline.settle();
        return {};
    }
    leave_to_worker(timeline);
    if (!deadline_) {
        deadline_ = deadline_of(stream);
        if (*deadline_ != at_once) ++timeline.counters.stalls;
    }
    if (has_passed(*deadline_)) {
        ++timeline.counters.refusals;
        return refusal(stream, is_full, shortage);
    }

    if (stream.gives_up && stream.gives_up()) return failure(Code::aborted, "the wait for room was given up");
    hook::point("room.wait");
    const trace::Span span(is_full ? "wait for room: the stream is full" : "wait for staging, or at a limit",
                           timeline.id);
    const auto within = [this](Duration length) { return std::min(*deadline_, Clock::now() + length); };
    if (is_full) {
        const std::uint64_t half = retired + (timeline.options.capacity + 1) / 2;
        spin_until([&] { return timeline.retired() >= half; }, std::min(spin_for_room, spin_times().waiter));
        timeline.wait_retired(half, within(wait_for_half));
    }
    timeline.wait_retired(retired + 1, within(timeline.is_idle() ? staging_interval : recheck_interval));
    return timeline.has_ended() ? timeline.ending() : Status{};
}

Status of_command(const char* name, const Status& status) {
    return status.message().starts_with(name) ? status : prefixed(status, name, ": ");
}

Expected<Ticket> finish(Ticket ticket) {
    const platform::WaitForMemory patient;
    if (may_wait()) SLUICE_TRY(wait_for_ticket(ticket, never));
    return ticket;
}

Status explain_range(const ReadSection& section, const Stream& stream, Handle buffer, std::uint64_t offset,
                     std::uint64_t size) {
    SLUICE_LET(found, section.find<Buffer>(buffer));
    SLUICE_TRY(found->check_usable_on(stream));
    return found->out_of_bounds(offset, size);
}

}  // namespace sluice::runtime
