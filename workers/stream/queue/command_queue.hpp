#pragma once

#include <memory>
#include <span>

#include "workers/base/threading/doorbell.hpp"
#include "workers/stream/queue/entry.hpp"
#include "workers/stream/queue/numbering.hpp"

namespace sluice {

/// Carries entries from any thread to whoever issues them. It keeps no order: the issuer restores that from
/// the numbers.
///
/// It is a moodycamel queue with a fixed set of producer tokens, its lanes, whose memory is set aside at the
/// start. If the worker is stalled for so long that they all fill, entries go to a list behind a mutex, so
/// that only a stream's own capacity ever refuses a command.
class CommandQueue {
public:
    explicit CommandQueue(Doorbell& doorbell);
    CommandQueue(const CommandQueue&) = delete;
    CommandQueue& operator=(const CommandQueue&) = delete;
    ~CommandQueue();

    /// Finds room, only then takes the entry's number, publishes it and wakes the worker. A number that is
    /// taken therefore always arrives. Returns it, or 0 if it would exceed `limit`.
    std::uint64_t push(Timeline* timeline, const ir::Command& command, Attachment* attachment,
                       Numbering& numbering, std::uint64_t limit);

    /// The same for commands that get consecutive numbers, of which only the first must be within `limit`.
    /// Returns the last.
    std::uint64_t push(Timeline* timeline, std::span<const Draft> drafts, Numbering& numbering,
                       std::uint64_t limit);

    /// A thread's own entries are nearly always in one lane, and each other lane costs it cache misses.
    enum class Which { own_lane, all_lanes };
    /// For one thread at a time. Fills the start of `entries` and says how far.
    std::size_t pop(std::span<Entry> entries, Which which = Which::all_lanes);

    [[nodiscard]] bool is_empty() const;
    /// Whether it is empty and no push is under way.
    [[nodiscard]] bool is_quiet() const;

private:
    struct Lanes;

    /// Calls `make` for each of `count` entries, once there is room for all.
    template <class Make>
    void push_made(Make& make, std::size_t count);

    Doorbell& doorbell_;
    std::unique_ptr<Lanes> lanes_;
};

}  // namespace sluice
