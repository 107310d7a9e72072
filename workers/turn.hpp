#pragma once

#include "workers/equipment.hpp"
#include "workers/hooks.hpp"

namespace sluice {

/// Whether a turn goes on after a step, or ends its batch there.
enum class Then { go_on, stop };

/// One turn of one stream: the batch that it is issuing, and the bookkeeping that all commands share. Worker
/// only.
struct Turn {
    Turn(Equipment& shared, Timeline& served)
        : equipment(shared),
          driver(shared.driver),
          timeline(served),
          track(served.track),
          first(track.next),
          traced_from(track.trace && trace::is_on() ? std::optional(Clock::now()) : std::nullopt) {}

    /// Moves on to the next command. False if it has not arrived, or the batch is big enough.
    bool find_next();

    [[nodiscard]] bool is_blank() const { return track.next == first && batch.cost == 0; }
    /// Whether the hardware queues have room for one more driver call.
    [[nodiscard]] bool may_call() const {
        return timeline.options.never_parks || equipment.budget.allows(track, batch.cost);
    }
    /// False if one of the next commands has just been cancelled.
    bool claim(std::size_t count = 1) {
        hook::point("issue.claim");
        return timeline.ledger.claim(track.next, track.next + count - 1);
    }

    /// Whether all that came before this command has been retired.
    [[nodiscard]] bool has_run_dry() const { return is_blank() && track.batches.empty(); }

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

    /// Signals the batch's end and files it. False if it is empty.
    bool seal();

    Equipment& equipment;
    const Driver& driver;
    Timeline& timeline;
    Track& track;
    const std::uint64_t first;
    const std::optional<Time> traced_from;

    const Entry* entry = nullptr;
    /// The first number, from this command on, that is not to be issued.
    std::uint64_t skip_from = no_number;
    Batch batch;
    /// For the trace: set if the batch was issued earlier, on an errand.
    Time began_at;
    bool wants_event = false;
    /// Entries of the hardware queue that other code may have taken during this batch.
    std::uint32_t unseen_cost = 0;
};

}  // namespace sluice
