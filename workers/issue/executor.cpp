#include "workers/issue/executor.hpp"

#include "workers/issue/stream_trace.hpp"

namespace sluice {
namespace {

/// Whether the worker goes round more of Sluice's streams than there are hardware queues.
bool takes_turns(const Timeline& timeline) {
    return timeline.hub().shares_queues && !timeline.options.foreign;
}

Then step(BatchBuilder& builder, const ir::Launch& launch) {
    if (launch.kernel->is_forgotten) [[unlikely]] {
        return builder.claim()
                   ? builder.fail(Code::invalid_handle,
                                  "the kernel's library was unloaded before it could be launched: "
                                  "wait for the stream before unloading")
                   : Then::go_on;
    }
    if (!builder.may_call()) return Then::stop;
    // Each stream starts soonest by a direct launch, and no other's first may lie behind its second.
    const bool is_one_of_many = builder.issuing == Issuing::by_worker && takes_turns(builder.timeline);
    const bool is_start =
        is_one_of_many && builder.has_run_dry() && builder.timeline.options.batching != BatchingMode::force;
    if (const std::optional<Then> then = is_start ? std::nullopt : step_by_graph(builder)) return *then;
    return builder.call_directly(is_one_of_many ? Then::stop : Then::go_on);
}

Then step(BatchBuilder& builder, const ir::Free& free) {
    if (free.what != ir::Free::What::memory && !builder.resources.has_ended) {
        builder.resources.graphs.drop(builder.state.graphs);
        for (const auto& branch : builder.timeline.branches.opened()) {
            // They are idle, so whoever holds one is only looking.
            const Issuer holder(*branch);
            if (!holder) return Then::stop;
            builder.resources.graphs.drop(holder.state().graphs);
        }
    }
    builder.batch.ends_with_free = true;
    return builder.advance(Then::stop);
}

Then step(BatchBuilder& builder, const ir::Clear& /*clear*/) { return builder.advance(Then::go_on); }

Then step_or_skip(BatchBuilder& builder) {
    const ir::Command& command = builder.entry->command;
    // Cancelling a group covers its commands that have begun, but a stream that is lent must come back first.
    const bool awaits_return = builder.state.is_lent && !builder.resources.has_ended;
    if (builder.skip_from != builder.state.next || !ir::is_cancellable(command) || awaits_return) {
        return std::visit([&builder](const auto& what) { return step(builder, what); }, command);
    }
    if (const auto* use = std::get_if<ir::Event>(&command); use != nullptr && use->stands_alone)
        return skip(builder, *use);
    const auto* wait = std::get_if<ir::Wait>(&command);
    return wait == nullptr || may_pass(builder, *wait) ? builder.skip() : Then::stop;
}

bool issue_batch(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    IssueState& state = issuer.state();
    if (state.held_by < state.next && state.held_by > issuer.timeline.retired()) return false;
    if (!resources.has_ended && (resources.fault != CUDA_SUCCESS || resources.notices_reset())) return false;
    hook::point("issue.look");
    BatchBuilder builder(resources, issuer, issuing);
    // Earlier tickets must not wait for later work.
    if (state.signalled < state.batches.size() && state.batches.back().signal.awaits_idle &&
        !resources.has_ended) {
        builder.record(state.batches.back().signal);
        if (!state.batches.back().signal.awaits_idle) --state.polling_batches;
    }
    while (builder.find_next() && step_or_skip(builder) == Then::go_on) {
    }
    const bool has_issued = builder.seal();
    // A stream that is lent is not paused, so one loan must not always follow another in the same turn.
    if (has_issued && resources.releaser.is_awaited()) return true;
    return (builder.precedes_loan && lend(builder)) || has_issued;
}

/// The worker goes on with a stream whose batches are short, such as a group each, while the driver's state
/// of it is in the cache. That takes a seventh off the time of each.
bool issue_turn(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    constexpr std::uint64_t least_long_batch = 16;
    constexpr std::uint64_t most_commands = 64;
    const IssueState& state = issuer.state();
    const std::uint64_t first = state.next;
    if (!issue_batch(resources, issuer, issuing)) return false;
    if (issuing != Issuing::by_worker || takes_turns(issuer.timeline)) return true;
    for (std::uint64_t begun = first; state.next != begun && state.next - begun < least_long_batch;) {
        begun = state.next;
        if (begun - first < most_commands && state.backlog.find(begun) != nullptr &&
            !resources.releaser.is_awaited())
            issue_batch(resources, issuer, issuing);
    }
    return true;
}

/// Every stream is held in the releaser's short spells. One that takes longer than that to run dry is held
/// until it has, and then for twice as long again, so that the idle moments of several such streams meet.
bool is_asked_to_pause(const Releaser& releaser, IssueState& state) {
    if (!releaser.is_awaited()) [[likely]] {
        state.draining_since = state.paused_until = {};
        return false;
    }
    const Time now = Clock::now();
    if (state.cost > 0 && state.draining_since == Time() && releaser.is_urgent()) state.draining_since = now;
    if (state.cost == 0 && state.draining_since != Time()) {
        const Duration taken = now - std::exchange(state.draining_since, {});
        if (taken > Releaser::holding_spell) state.paused_until = now + 2 * taken + Releaser::free_spell;
    }
    return releaser.is_urgent() || state.draining_since != Time() || now < state.paused_until;
}

/// Nothing of Sluice's own is issued while a real free runs, or is waiting for its moment.
bool is_held_for_release(DeviceResources& resources, const Issuer& issuer) {
    IssueState& state = issuer.state();
    if (resources.has_ended || issuer.timeline.options.foreign) return false;
    // A loan keeps the release out, so its end is taken in all the same.
    if (is_asked_to_pause(resources.releaser, state) && !state.is_lent) return true;
    if (!state.bars_releases) state.bars_releases = resources.releaser.try_enter();
    return !state.bars_releases;
}

/// A borrower does not stop to ask what has finished, until it needs the credits.
bool is_busy_lending(const DeviceResources& resources, const IssueState& state) {
    const Entry* const next = state.backlog.find(state.next);
    return next != nullptr && std::holds_alternative<ir::Lend>(next->command) &&
           resources.credits.allows(state.cost * 4 / 3);
}

}  // namespace

bool serve(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    IssueState& state = issuer.state();
    issuer.take_in();
    bool has_moved = false;
    if (state.backlog.find(state.next) != nullptr) {
        if (trace::is_on() && !state.trace) state.trace = std::make_shared<StreamTrace>(issuer.timeline);
        const bool is_held_up = is_held_for_release(resources, issuer);
        has_moved = !is_held_up && issue_turn(resources, issuer, issuing);
        if (!has_moved && state.trace && trace::is_on())
            state.trace->note_stuck(resources, issuer, is_held_up);
    }
    // Asking about an event takes the driver longer than recording one.
    const bool has_more_urgent = issuing == Issuing::by_worker
                                     ? has_moved && takes_turns(issuer.timeline) && state.batches.size() == 1
                                     : (has_moved || state.is_lent) && is_busy_lending(resources, state);
    if (!has_more_urgent) has_moved |= retire_batches(resources, issuer, issuing);
    // A caller will probably be back, and otherwise the worker comes by.
    if (state.bars_releases && state.cost == 0 && !state.is_lent &&
        ((state.backlog.empty() && issuing == Issuing::by_worker) ||
         is_asked_to_pause(resources.releaser, state))) {
        state.bars_releases = false;
        resources.releaser.leave();
    }
    return has_moved;
}

}  // namespace sluice
