#include "workers/issue/steps/loan.hpp"

#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

Loan& loan_of(const BatchBuilder& builder) { return *static_cast<Loan*>(builder.entry->attachment); }

void lend(BatchBuilder& builder) {
    builder.state.is_lent = true;
    builder.note_wide();
    loan_of(builder).begin();
}

Then take_back(BatchBuilder& builder) {
    const Status& outcome = *loan_of(builder).outcome();
    builder.state.is_lent = false;
    // Even after a failure, the ticket ends only when the work that was put on the stream has.
    ++builder.batch.cost;
    builder.unseen_cost = loan_of(builder).presumed_cost;
    return outcome.ok() ? builder.advance(Then::go_on) : builder.fail(outcome.code(), outcome.message());
}

}  // namespace

Then step(BatchBuilder& builder, const ir::Lend& /*lend*/) {
    if (!builder.state.is_lent) {
        // Earlier tickets must not wait for the other code, and nothing may ask about the stream meanwhile.
        builder.precedes_loan = true;
        if (!builder.is_blank() || builder.state.polls_stream() || !builder.may_call()) return Then::stop;
        builder.precedes_loan = false;
        if (!builder.claim()) return Then::go_on;
        lend(builder);
    }
    // The borrower may have reset the device since this turn began.
    if (loan_of(builder).outcome() == nullptr || builder.resources.notices_reset()) return Then::stop;
    return take_back(builder);
}

}  // namespace sluice
