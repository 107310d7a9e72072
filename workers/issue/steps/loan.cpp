#include "workers/issue/steps/loan.hpp"

#include "workers/issue/steps/steps.hpp"

namespace sluice {
namespace {

Loan& loan_of(const Turn& turn) { return *static_cast<Loan*>(turn.entry->attachment); }

void lend(Turn& turn) {
    turn.track.is_lent = true;
    ++turn.equipment.loans;
    loan_of(turn).begin();
}

Then take_back(Turn& turn) {
    const Status& outcome = *loan_of(turn).outcome();
    turn.track.is_lent = false;
    --turn.equipment.loans;
    // Even after a failure, the ticket ends only when the work that was put on the stream has.
    ++turn.batch.cost;
    turn.unseen_cost = loan_of(turn).presumed_cost;
    return outcome.ok() ? turn.advance(Then::go_on) : turn.fail(outcome.code(), outcome.message());
}

}  // namespace

Then step(Turn& turn, const ir::Lend& /*lend*/) {
    if (!turn.track.is_lent) {
        // Earlier tickets must not wait for the other code, and nothing may ask about the stream meanwhile.
        if (!turn.is_blank() || turn.track.polls_stream() || !turn.may_call()) return Then::stop;
        if (!turn.claim()) return Then::go_on;
        lend(turn);
    }
    // The borrower may have reset the device since this turn began.
    if (loan_of(turn).outcome() == nullptr || turn.equipment.notices_reset()) return Then::stop;
    return take_back(turn);
}

}  // namespace sluice
