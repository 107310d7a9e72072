#include "workers/issue/steps/loan.hpp"

#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

Loan& loan_of(const BatchBuilder& builder) { return *static_cast<Loan*>(builder.entry->attachment); }

/// `cost` is never 0: even after a failure, the ticket ends only when the work on the stream has.
Then conclude(BatchBuilder& builder, const Status& outcome, std::uint32_t cost) {
    builder.batch.cost += cost;
    return outcome.ok() ? builder.advance(Then::go_on) : builder.fail(outcome.code(), outcome.message());
}

Then resume(BatchBuilder& builder, Loan& loan) {
    const Status* const outcome = loan.take_back();
    // The borrower may have reset the device since this turn began.
    if (outcome == nullptr || builder.resources.notices_reset()) return Then::stop;
    builder.state.is_lent = false;
    builder.unseen_cost = loan.presumed_cost;
    return conclude(builder, *outcome, 1);
}

}  // namespace

Then step(BatchBuilder& builder, const ir::Lend& /*lend*/) {
    Loan& loan = loan_of(builder);
    if (builder.state.is_lent) return resume(builder, loan);
    if (loan.is_brief) {
        if (!builder.may_call()) return Then::stop;
        if (!builder.claim()) return Then::go_on;
        if (const std::optional<Status> outcome = loan.run_in_batch(builder.state.next))
            return conclude(builder, *outcome, loan.presumed_cost);
        loan.is_brief = false;
    }
    // Earlier tickets must not wait for the other code.
    builder.precedes_loan = true;
    return Then::stop;
}

bool lend(BatchBuilder& builder) {
    // Nothing may ask about the stream meanwhile.
    if (builder.state.polling_batches > 0 || !builder.may_call()) return false;
    if (!builder.claim()) return true;
    builder.state.is_lent = true;
    // Another thread has written the next functions, which would each cost a string of cache misses.
    for (std::uint64_t ahead = 1; ahead != 4; ++ahead) {
        const Entry* const later = builder.state.backlog.find(builder.state.next + ahead);
        if (later == nullptr) break;
        for (std::size_t offset = 0; later->attachment != nullptr && offset <= 128; offset += 64)
            platform::prefetch_for_write(later->attachment, offset);
    }
    loan_of(builder).begin();
    return true;
}

}  // namespace sluice
