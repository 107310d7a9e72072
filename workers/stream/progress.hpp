#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "workers/base/threading/event_count.hpp"
#include "workers/base/threading/wake_mode.hpp"
#include "workers/stream/completion.hpp"
#include "workers/stream/failure_log.hpp"

namespace sluice {

/// How far a stream's numbered commands have got: issued, then completed on the GPU, then retired. Any thread
/// may read it and wait for it. Only the stream's issuer moves it on.
class Progress {
public:
    [[nodiscard]] std::uint64_t issued() const { return issued_; }
    [[nodiscard]] std::uint64_t retired() const { return retired_; }
    [[nodiscard]] std::uint64_t completed() const;
    /// The first download whose bytes have not been delivered. Completion stays short of it.
    [[nodiscard]] std::uint64_t hold() const { return hold_; }

    /// Whether a sleeper, a callback or a download needs more than the GPU's progress.
    [[nodiscard]] bool awaits_retiring() const {
        return wake_at_ != no_number || first_watched_ != no_number || hold_ != no_number;
    }

    [[nodiscard]] bool has_ended() const { return ended_; }
    Status ending() const;

    /// The command's outcome, or a timeout if it has not ended.
    Status outcome(std::uint64_t number) const;
    /// These are false if the deadline, or the stream's end, came first. None calls the driver.
    bool wait_issued(std::uint64_t number, Time deadline);
    bool wait_completed(std::uint64_t number, Time deadline);
    bool wait_retired(std::uint64_t number, Time deadline);

    /// For a condition that changes only with notify() or the timeline's end.
    template <class Predicate>
    bool wait_until(Predicate done, Time deadline) {
        return spin_until(done, spin_times().waiter, deadline) || changed_.wait(done, deadline);
    }
    void notify() { changed_.notify(); }

    /// Has any_changed notified once this command has been retired, or sooner. Ask again after each wake-up.
    void ask_to_wake_at(std::uint64_t number);
    /// For a thread that waits for several timelines at once.
    static inline EventCount any_changed;

    /// Calls `watcher` once with the outcome, perhaps on the issuer, so it must be brief.
    void watch(std::uint64_t number, std::function<void(Status)> watcher);

protected:
    Progress(std::uint64_t stream, std::uint64_t last, CompletionCounter* completion_counter)
        : completion_counter_(completion_counter), retired_(last), issued_(last), id(stream) {}
    ~Progress() = default;

    /// Wakes every waiter with `reason`.
    void end(const Status& reason);

    /// Null if completion is learnt of by events.
    CompletionCounter* const completion_counter_;

private:
    friend class Issuer;

    void publish_issued(std::uint64_t number);
    void publish_retired(std::uint64_t number);
    bool sleep_until(std::uint64_t number, const std::function<bool()>& done, Time deadline);
    void call_watchers();

    std::atomic<bool> ended_ = false;

    alignas(cache_line) std::atomic<std::uint64_t> retired_;
    std::atomic<std::uint64_t> hold_ = no_number;
    alignas(cache_line) std::atomic<std::uint64_t> issued_;
    /// The lowest number that a sleeper, and that a watcher, awaits.
    std::atomic<std::uint64_t> wake_at_ = no_number;
    std::atomic<std::uint64_t> first_watched_ = no_number;
    EventCount changed_;
    EventCount drained_;

    std::mutex watchers_mutex_;
    std::multimap<std::uint64_t, std::function<void(Status)>> watchers_;
    mutable std::mutex ending_mutex_;
    Status ending_;

public:
    /// Names the stream in messages.
    alignas(cache_line) const std::uint64_t id;
    FailureLog failures;
};

/// Moves a bound that several threads share, in one direction only.
template <class Compare>
void move_towards(std::atomic<std::uint64_t>& bound, std::uint64_t value, Compare is_further) {
    for (std::uint64_t old = bound; is_further(value, old) && !bound.compare_exchange_weak(old, value);) {
    }
}

}  // namespace sluice
