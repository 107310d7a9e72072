#pragma once

#include "workers/base/hooks.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/issue/device_resources.hpp"

namespace sluice {

/// Whether a turn goes on after a step, or ends its batch there.
enum class Then { go_on, stop };

/// Who issues a batch, which decides how its end is learnt of.
enum class Issuing {
    by_worker,
    by_caller,
    /// The caller goes on to poll. Where many contend for the driver, asking costs less than a write to a
    /// counter.
    by_polling_caller,
};

/// One turn of one stream: the batch that it is issuing, and the bookkeeping that all commands share.
struct BatchBuilder {
    BatchBuilder(DeviceResources& shared, const Issuer& holder, Issuing who)
        : resources(shared),
          driver(shared.driver),
          issuer(holder),
          timeline(holder.timeline),
          state(holder.state()),
          issuing(who),
          first(state.next),
          traced_from(state.trace && trace::is_on() ? std::optional(Clock::now()) : std::nullopt) {}

    /// Moves on to the next command. False if it has not arrived, or the batch is big enough.
    bool find_next();

    [[nodiscard]] bool is_blank() const { return state.next == first && batch.cost == 0; }
    /// Whether the hardware queues have room for one more driver call.
    bool may_call();
    /// False if one of the next commands has just been cancelled.
    bool claim(std::size_t count = 1) {
        hook::point("issue.claim");
        return timeline.failures.claim(state.next, state.next + count - 1);
    }

    /// Whether all that came before this command has been retired.
    [[nodiscard]] bool has_run_dry() const { return is_blank() && state.batches.empty(); }

    /// The next commands have been issued.
    Then advance(Then then, std::size_t count = 1);
    /// Claims the command, and makes its one driver call.
    Then call_directly(Then then);
    /// Advances or fails, by the result of the command's last driver call.
    Then finish(CUresult result, Then then, std::uint32_t cost = 1);
    /// The same for one piece of a command. Each ends a batch, whose signal frees its staging.
    Then finish_piece(CUresult result, std::uint32_t calls, std::size_t size, std::uint64_t total);
    /// Ends the batch, so that the ticket does not wait for later work.
    Then skip();
    /// Fails the command, naming it.
    Then fail(Code code, std::string_view cause);

    /// Gives the signal an event, unless the driver refuses.
    void record(Signal& signal) const;
    /// Signals the batch's end and files it. False if it is empty.
    bool seal();

    DeviceResources& resources;
    const Driver& driver;
    const Issuer& issuer;
    Timeline& timeline;
    IssueState& state;
    const Issuing issuing;
    const std::uint64_t first;
    const std::optional<Time> traced_from;

    const Entry* entry = nullptr;
    /// The first number, from this command on, that is not to be issued.
    std::uint64_t skip_from = no_number;
    Batch batch;
    bool wants_event = false;
    /// Set if it ends only because the stream is about to be lent.
    bool precedes_loan = false;
    /// Entries of the hardware queue that other code may have taken during this batch.
    std::uint32_t unseen_cost = 0;
    /// How much of the batch's cost the credits have been charged, for other issuers to see.
    std::uint32_t charged = 0;
    /// Below this, a call needs no look at the credits.
    std::uint32_t allowed_cost = 0;

private:
    void charge();
    void send_signal();
    void report_entries() const;
};

}  // namespace sluice
