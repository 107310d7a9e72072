#include "workers/steps/errands.hpp"

#include "workers/driver/direct.hpp"
#include "workers/steps/loan.hpp"
#include "workers/steps/steps.hpp"
#include "workers/worker.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using Phase = Errands::Phase;

/// A thread gets from its first submit to its wait in under 2 microseconds, or 7 if it wakes the worker. A
/// crowded worker's own queue is longer than this.
constexpr Duration head_start = 10us;
/// For a stream that is not used, or is lent: tickets from before the borrowing can be this late. Among 32
/// threads, a cuBLAS call can take a millisecond.
constexpr Duration patience = 2ms;

/// The commands, and the signal that the worker may have to send after them.
constexpr std::uint32_t standing_cost = Errands::most_unfinished + 1;

bool have_arrived(const Track& track, std::uint64_t end) {
    for (std::uint64_t number = track.next; number < end; ++number) {
        if (track.backlog.find(number) == nullptr) return false;
    }
    return true;
}

/// Enters commands that errands have issued, as far as they have arrived.
void enter_until(Turn& turn, std::uint64_t end) {
    std::uint64_t calls = 0;
    while (turn.track.next < end && (turn.entry = turn.track.backlog.find(turn.track.next)) != nullptr) {
        if (std::holds_alternative<ir::Lend>(turn.entry->command)) {
            turn.unseen_cost += static_cast<const Loan*>(turn.entry->attachment)->presumed_cost;
        } else {
            ++calls;
        }
        turn.advance(Then::go_on);
    }
    if (calls == 0) return;
    turn.timeline.count(&CounterSet::direct, calls);
    turn.timeline.count(&CounterSet::by_waiters, calls);
}

bool is_due(Equipment& equipment, Timeline& timeline, Errands::State state) {
    if (!equipment.is_crowded || timeline.has_ended() || timeline.worker().releaser().is_urgent())
        timeline.errands.recall();
    if (state.phase == Phase::busy) return false;
    if (timeline.errands.needs_worker()) return true;

    Track& track = timeline.track;
    const bool has_work =
        state.phase == Phase::open && (track.next < state.next || track.backlog.find(state.next) != nullptr);
    ErrandWatch& watch = *track.errands;
    const Time now = Clock::now();
    if (state != watch.seen || has_work != watch.had_work)
        watch.due = now + (has_work ? head_start : patience);
    watch.seen = state;
    watch.had_work = has_work;
    return now >= watch.due;
}

void take_over(Turn& turn, Errands::State state) {
    Track& track = turn.track;
    Equipment& equipment = turn.equipment;
    OwnedEvent event = std::move(track.errands->event);
    track.errands.reset();
    equipment.budget.refund(track, standing_cost);

    enter_until(turn, state.next);
    if (!equipment.has_ended) turn.batch.cost = static_cast<std::uint32_t>(track.next - turn.first);
    turn.entry = track.backlog.find(track.next);
    if (turn.entry != nullptr) track.left_by_errands = track.next;
    if (turn.entry != nullptr && state.phase == Phase::open) turn.timeline.errands.note_unwanted();
    if (state.phase == Phase::lent) {
        if (turn.batch.cost > 0) turn.batch.signal.event = std::move(event);
        lend(turn);
    }
    if (state.phase == Phase::refused) turn.finish(turn.timeline.errands.result(), Then::stop);
    equipment.note(turn.timeline.errands.result());
    equipment.completion.recycle(event);
    turn.seal();
}

}  // namespace

bool open_for_errands(Equipment& equipment, Timeline& timeline) {
    Track& track = timeline.track;
    if (!timeline.errands.is_wanted() || track.next == track.left_by_errands || timeline.has_ended() ||
        direct_cost(track.backlog.find(track.next)->command) != 1 || track.polls_stream() ||
        !equipment.budget.allows(track, standing_cost)) {
        return false;
    }
    OwnedEvent event = equipment.completion.take_event();
    if (!event) return false;
    timeline.errands.open(track.next, event.get());
    track.errands.emplace().event = std::move(event);
    equipment.budget.charge(track, standing_cost);
    return true;
}

bool tend_errands(Equipment& equipment, Timeline& timeline) {
    Turn turn(equipment, timeline);
    // An errand has seen the end of these, so their batch needs no signal.
    enter_until(turn, timeline.words()->number + 1);
    if (!turn.is_blank()) {
        turn.began_at = timeline.errands.finished_work_began();
        return turn.seal();
    }

    const Errands::State state = timeline.errands.state();
    if (!is_due(equipment, timeline, state)) return false;
    const bool needs_next = state.phase == Phase::lent || state.phase == Phase::refused;
    if (!have_arrived(timeline.track, state.next + (needs_next ? 1 : 0))) return false;
    if ((!equipment.has_ended && equipment.notices_reset()) || !timeline.errands.close(state)) return false;
    take_over(turn, state);
    return true;
}

}  // namespace sluice
