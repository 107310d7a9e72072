// The waiting thread's side. The worker's is in steps/errands.cpp.
#include "workers/timeline/errands.hpp"

#include <array>

#include "workers/driver/direct.hpp"
#include "workers/hooks.hpp"
#include "workers/platform/heap.hpp"
#include "workers/worker.hpp"

namespace sluice {
namespace {

using Phase = Errands::Phase;
using State = Errands::State;

/// More launches than this are cheaper as a chain.
constexpr std::uint64_t most_commands = 4;

/// For the stream to open, and then to run dry. After this, the worker's calls are a small part of the wait.
constexpr std::chrono::milliseconds spinning_time{2};

constexpr unsigned phase_bits = 3;

std::uint64_t encode(State state) {
    return state.next << phase_bits | static_cast<std::uint64_t>(state.phase);
}

struct Note {
    std::uint64_t stream = 0;
    std::uint64_t number = 0;
    ir::Command command;
};

/// A noted command's pointers hold only until it is retired, so it is read only by the errand that issues it.
Note& note_of(std::uint64_t number) {
    thread_local std::array<Note, 8> notes;
    return notes[number % notes.size()];
}

/// The end of the commands from `next` on, and before `end`, that this thread can issue as one batch.
std::uint64_t end_of_noted(std::uint64_t stream, std::uint64_t next, std::uint64_t end) {
    for (; next < end; ++next) {
        const Note& note = note_of(next);
        if (note.stream != stream || note.number != next || direct_cost(note.command) != 1) break;
        const auto* launch = std::get_if<ir::Launch>(&note.command);
        if (launch != nullptr && launch->kernel->is_forgotten) break;
        if (ir::has_exact_ticket(note.command)) return next + 1;
    }
    return next;
}

bool suits_errands(const Timeline& timeline) {
    return timeline.words() != nullptr && !timeline.options.foreign &&
           timeline.options.batching != BatchingMode::force && spin_times().waiter > Duration::zero() &&
           platform::has_several_cores();
}

/// Gives up when more is submitted, which cannot be issued meanwhile.
CUresult watch_event(const Timeline& timeline, std::uint64_t number, CUevent event) {
    const Driver& driver = *timeline.worker().context().driver;
    CUresult result = CUDA_ERROR_NOT_READY;
    const auto is_over = [&] {
        if (timeline.last_submitted() > number || timeline.has_ended() || driver.is_stale()) return true;
        result = driver.event_query(event);
        return result != CUDA_ERROR_NOT_READY;
    };
    spin_until(is_over, spinning_time);
    return result;
}

}  // namespace

void Errands::note(std::uint64_t stream, std::uint64_t number, const ir::Command& command) {
    note_of(number) = {stream, number, command};
}

bool Errands::volunteer(Timeline& timeline, std::uint64_t number, bool is_borrowing,
                        const std::function<bool()>& is_over) {
    const std::uint64_t issued = timeline.issued();
    const std::uint64_t first = std::max(issued + 1, state().next);
    const bool is_fit = number > issued && number < first + most_commands + (is_borrowing ? 1 : 0) &&
                        number <= timeline.completed() + most_unfinished && suits_errands(timeline);
    if (is_wanted_ != is_fit) is_wanted_ = is_fit;
    if (!is_fit) return false;

    State found;
    const auto is_decided = [&] {
        found = state();
        if (timeline.issued() < number && !is_over()) return found.phase == Phase::open;
        found = {};
        return true;
    };
    spin_until(is_decided, spinning_time);
    return found.phase == Phase::open && run(timeline, found, number, is_borrowing);
}

void Errands::leave_to_worker(Timeline& timeline, std::uint64_t number) {
    const State found = state();
    if (found.phase != Phase::open || number < found.next) return;
    is_recalled_ = true;
    timeline.worker().doorbell().ring();
}

bool Errands::run(Timeline& timeline, State found, std::uint64_t number, bool is_borrowing) {
    hook::point("errand.begin");
    if (!change(found, {Phase::busy, std::max(found.next, number + 1)})) return false;
    const platform::WaitForMemory patient;
    const State left = is_recalled_ || timeline.has_ended()
                           ? State{Phase::spent, found.next}
                           : carry_out(timeline, found.next, number, is_borrowing);
    hook::point("errand.end");
    state_ = encode(left);
    const bool is_done = left.phase == Phase::open || left.phase == Phase::lent;
    if (!is_done) timeline.worker().doorbell().ring();
    return is_done;
}

State Errands::carry_out(Timeline& timeline, std::uint64_t next, std::uint64_t number, bool is_borrowing) {
    const std::uint64_t wanted_end = is_borrowing ? number : number + 1;
    if (wanted_end < next || wanted_end > next + most_commands) return {Phase::spent, next};
    const std::uint64_t end = end_of_noted(timeline.id, next, wanted_end);
    // An exact ticket cannot wait for the borrower.
    const bool is_whole =
        end == wanted_end && !(is_borrowing && end > next && ir::has_exact_ticket(note_of(end - 1).command));
    const std::uint64_t last_claimed = is_whole ? number : end - 1;
    hook::point("errand.claim");
    if (last_claimed >= next && !timeline.ledger.claim(next, last_claimed)) return {Phase::spent, next};

    const trace::Span span("issue for the worker", timeline.id, number);
    if (trace::is_on() && work_began_ == Time()) work_began_ = Clock::now();
    const Context& context = timeline.worker().context();
    const ContextScope scope(context);
    const auto may_call = [&] { return scope.is_entered() && !timeline.has_ended(); };
    for (; next < end && may_call(); ++next) {
        result_ = issue_directly(*context.driver, timeline.stream, note_of(next).command);
        if (result_ != CUDA_SUCCESS) return {Phase::refused, next};
    }
    if (!is_whole || !may_call()) return {Phase::spent, next};
    return finish(timeline, number, is_borrowing);
}

State Errands::finish(Timeline& timeline, std::uint64_t number, bool is_borrowing) {
    const Driver& driver = *timeline.worker().context().driver;
    // It takes the place of the worker's signal, at a fraction of the cost.
    result_ = driver.event_record(event_, timeline.stream);
    if (is_borrowing) return {result_ == CUDA_SUCCESS ? Phase::lent : Phase::spent, number};
    if (result_ == CUDA_SUCCESS) result_ = watch_event(timeline, number, event_);
    if (result_ != CUDA_SUCCESS) return {Phase::spent, number + 1};
    if (work_began_ != Time()) finished_work_began_ = std::exchange(work_began_, {});
    timeline.publish_idle(number);
    return {Phase::open, number + 1};
}

bool Errands::wait_out(Time deadline) const {
    const State found = state();
    for (Backoff backoff; found.phase == Phase::busy && state() == found; backoff.pause()) {
        if (has_passed(deadline)) return false;
    }
    return true;
}

State Errands::state() const {
    const std::uint64_t encoded = state_;
    return {static_cast<Phase>(encoded % (1U << phase_bits)), encoded >> phase_bits};
}

void Errands::open(std::uint64_t next, CUevent event) {
    event_ = event;
    result_ = CUDA_SUCCESS;
    work_began_ = {};
    is_recalled_ = false;
    state_ = encode({Phase::open, next});
}

bool Errands::needs_worker() const {
    const Phase phase = state().phase;
    return is_recalled_ || phase == Phase::spent || phase == Phase::refused;
}

bool Errands::close(State state) {
    hook::point("errand.close");
    return change(state, {});
}

bool Errands::change(State from, State to) {
    std::uint64_t expected = encode(from);
    return state_.compare_exchange_strong(expected, encode(to));
}

}  // namespace sluice
