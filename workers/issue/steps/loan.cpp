#include "workers/issue/steps/loan.hpp"

#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

Loan& loan_of(const BatchBuilder& builder) { return *static_cast<Loan*>(builder.entry->attachment); }

Then resume(BatchBuilder& builder, const Status& outcome) {
    builder.state.is_lent = false;
    // Even after a failure, the ticket ends only when the work that was put on the stream has.
    ++builder.batch.cost;
    builder.unseen_cost = loan_of(builder).presumed_cost;
    return outcome.ok() ? builder.advance(Then::go_on) : builder.fail(outcome.code(), outcome.message());
}

}  // namespace

Then step(BatchBuilder& builder, const ir::Lend& /*lend*/) {
    // Earlier tickets must not wait for the other code.
    builder.precedes_loan = !builder.state.is_lent;
    const Status* const outcome = builder.precedes_loan ? nullptr : loan_of(builder).take_back();
    // The borrower may have reset the device since this turn began.
    return outcome == nullptr || builder.resources.notices_reset() ? Then::stop : resume(builder, *outcome);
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
