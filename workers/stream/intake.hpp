#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "workers/stream/counters.hpp"
#include "workers/stream/queue/command_queue.hpp"

namespace sluice {

class Issuer;

/// One stream's entries that have left the queue, and await its issuer. The intake's lock guards it.
struct alignas(cache_line) Inbox {
    std::deque<Entry> entries;
    /// May be read without the lock.
    std::atomic<bool> has_entries = false;
    /// Whether the worker has the stream among those that it looks after, or is about to.
    bool is_listed = false;
};

/// Sorts the queue's entries into their streams' inboxes. Whoever wants one stream's does it for all, so any
/// thread may use it, if it is waiting for memory.
class alignas(cache_line) Intake {
public:
    explicit Intake(CommandQueue& queue) : queue_(queue) {}

    void sort() {
        // What another thread has popped must be in its inbox when this returns.
        if (!queue_.is_empty() || lock_.is_locked()) sort(CommandQueue::Which::all_lanes);
    }
    /// For a thread that knows of an entry, which is quicker than looking whether there is one. The entries
    /// of a stream that it holds go straight into the backlog.
    void sort(CommandQueue::Which lanes, const Issuer* holder = nullptr);
    /// Exchanges the inbox's entries for `empty`.
    void collect(Timeline& timeline, std::deque<Entry>& empty);
    /// Of the last few streams that have ceased to be idle, the latest that it has not given before, or null.
    std::shared_ptr<Timeline> take_latest();

    // ---- For the worker ----

    /// Whether any entry has been sorted since it last asked. Adds the streams that have thereby come to need
    /// it.
    bool take_news(std::vector<std::shared_ptr<Timeline>>& arrivals);
    /// For a stream with nothing left to do. False if more has come for it.
    bool try_to_unlist(Timeline& timeline);
    /// Whether no push is under way, and nothing has come that the worker has not heard of.
    [[nodiscard]] bool is_quiet() const { return queue_.is_quiet() && !lock_.is_locked() && !has_news_; }

    /// How many entries it has had.
    Counter sorted;

private:
    void deliver(Timeline& timeline, std::span<const Entry> entries, const Issuer* holder);

    CommandQueue& queue_;
    std::atomic<bool> has_news_ = false;
    /// Held from before an entry leaves the queue until `has_news_` is set, so that it always shows
    /// somewhere.
    SpinLock lock_;
    std::vector<std::shared_ptr<Timeline>> arrivals_;
    /// A stack that overwrites its oldest.
    std::array<std::weak_ptr<Timeline>, 64> latest_;
    std::size_t top_ = 0;
    std::array<Entry, 256> popped_;
};

}  // namespace sluice
