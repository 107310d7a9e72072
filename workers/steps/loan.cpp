#include "workers/steps/loan.hpp"

#include "workers/steps/steps.hpp"

namespace sluice {

Then step(Turn& turn, const ir::Lend& /*lend*/) {
    Loan& loan = *static_cast<Loan*>(turn.entry->attachment);
    Track& track = turn.track;
    if (!track.is_lent) {
        // Earlier tickets must not wait for the other code, and nothing may ask about the stream meanwhile.
        const bool polls_stream = std::any_of(track.batches.begin(), track.batches.end(),
                                              [](const Batch& batch) { return batch.signal.awaits_idle; });
        if (!turn.is_blank() || polls_stream || !turn.may_call()) return Then::stop;
        if (!turn.claim()) return Then::go_on;
        track.is_lent = true;
        ++turn.equipment.loans;
        loan.begin();
    }
    const Status* outcome = loan.outcome();
    // The borrower may have reset the device since this turn began.
    if (outcome == nullptr || turn.equipment.notices_reset()) return Then::stop;
    track.is_lent = false;
    --turn.equipment.loans;
    // Even after a failure, the ticket ends only when the work that was put on the stream has.
    ++turn.batch.cost;
    turn.unseen_cost = loan.presumed_cost;
    return outcome->ok() ? turn.advance(Then::go_on) : turn.fail(outcome->code(), outcome->message());
}

}  // namespace sluice
