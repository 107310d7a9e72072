#include "workers/executor.hpp"

#include "workers/chains/chaining.hpp"
#include "workers/steps/errands.hpp"
#include "workers/steps/steps.hpp"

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
        for (const auto& branch : turn.timeline.branches.opened())
            turn.equipment.chains.drop(branch->track.chains);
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

}  // namespace

bool issue_batch(Equipment& equipment, Timeline& timeline) {
    const Track& track = timeline.track;
    if (track.errands) return tend_errands(equipment, timeline);
    const bool is_held = track.held_by < track.next && track.held_by > timeline.retired();
    if (is_held || track.backlog.find(track.next) == nullptr) return false;
    if (!equipment.has_ended && equipment.notices_reset()) return false;
    if (equipment.is_crowded && open_for_errands(equipment, timeline)) return true;
    hook::point("issue.look");
    Turn turn(equipment, timeline);
    while (turn.find_next() && step_or_skip(turn) == Then::go_on) {
    }
    return turn.seal();
}

}  // namespace sluice
