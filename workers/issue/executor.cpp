#include "workers/issue/executor.hpp"

#include "workers/issue/graphs/graph_step.hpp"
#include "workers/issue/retirer.hpp"
#include "workers/issue/steps/steps.hpp"
#include "workers/issue/stream_trace.hpp"

namespace sluice {
namespace {

Then step(Turn& turn, const ir::Launch& launch) {
    if (launch.kernel->is_forgotten) [[unlikely]] {
        return turn.claim() ? turn.fail(Code::invalid_handle,
                                        "the kernel's library was unloaded before it could be launched: "
                                        "wait for the stream before unloading")
                            : Then::go_on;
    }
    if (!turn.may_call()) return Then::stop;
    if (const std::optional<Then> then = step_by_chain(turn)) return *then;
    return turn.call_directly(Then::go_on);
}

Then step(Turn& turn, const ir::Free& free) {
    if (free.what != ir::Free::What::memory && !turn.equipment.has_ended) {
        turn.equipment.chains.drop(turn.track.chains);
        for (const auto& branch : turn.timeline.branches.opened()) {
            // They are idle, so whoever holds one is only looking.
            const Issuer holder(*branch);
            if (!holder) return Then::stop;
            turn.equipment.chains.drop(holder.state().chains);
        }
    }
    turn.batch.ends_with_free = true;
    return turn.advance(Then::stop);
}

Then step(Turn& turn, const ir::Clear& /*clear*/) { return turn.advance(Then::go_on); }

Then step_or_skip(Turn& turn) {
    const ir::Command& command = turn.entry->command;
    // Cancelling a group covers its commands that have begun, but a stream that is lent must come back first.
    const bool awaits_return = turn.track.is_lent && !turn.equipment.has_ended;
    if (turn.skip_from != turn.track.next || !ir::is_cancellable(command) || awaits_return) {
        return std::visit([&turn](const auto& what) { return step(turn, what); }, command);
    }
    if (const auto* use = std::get_if<ir::Event>(&command); use != nullptr && use->stands_alone)
        return skip(turn, *use);
    const auto* wait = std::get_if<ir::Wait>(&command);
    return wait == nullptr || may_pass(turn, *wait) ? turn.skip() : Then::stop;
}

bool issue_batch(Equipment& equipment, const Issuer& issuer, Issuing issuing) {
    const Track& track = issuer.state();
    if (track.held_by < track.next && track.held_by > issuer.timeline.retired()) return false;
    if (!equipment.has_ended && (equipment.fault != CUDA_SUCCESS || equipment.notices_reset())) return false;
    hook::point("issue.look");
    Turn turn(equipment, issuer, issuing);
    while (turn.find_next() && step_or_skip(turn) == Then::go_on) {
    }
    return turn.seal();
}

/// Nothing of Sluice's own is issued while a real free runs, or is waiting for its moment.
bool is_held_for_release(Equipment& equipment, const Issuer& issuer) {
    Track& track = issuer.state();
    if (equipment.has_ended || issuer.timeline.options.foreign) return false;
    if (!track.bars_releases) track.bars_releases = equipment.releaser.try_enter();
    // A loan keeps the release out, so its end is taken in all the same.
    return !track.bars_releases || (equipment.releaser.is_urgent() && !track.is_lent);
}

}  // namespace

bool serve(Equipment& equipment, const Issuer& issuer, Issuing issuing) {
    Track& track = issuer.state();
    issuer.take_in();
    bool has_moved = false;
    if (track.backlog.find(track.next) != nullptr) {
        if (trace::is_on() && !track.trace) track.trace = std::make_shared<StreamTrace>(issuer.timeline);
        const bool is_held_up = is_held_for_release(equipment, issuer);
        has_moved = !is_held_up && issue_batch(equipment, issuer, issuing);
        if (!has_moved && track.trace && trace::is_on())
            track.trace->note_stuck(equipment, issuer, is_held_up);
    }
    has_moved |= retire_batches(equipment, issuer, issuing);
    if (track.bars_releases && track.cost == 0 && !track.is_lent &&
        (track.backlog.empty() || equipment.releaser.is_urgent())) {
        track.bars_releases = false;
        equipment.releaser.leave();
    }
    return has_moved;
}

}  // namespace sluice
