#pragma once

#include "workers/base/threading/hint.hpp"
#include "workers/stream/issue_state.hpp"

namespace sluice {

class Timeline;

/// Over a longer one, the worker gains by beginning while the caller is still submitting.
inline constexpr std::uint64_t longest_short_trip = 8;

/// How long after one wait a stream's next commands are taken to be part of the same loop.
inline constexpr Duration attention_span = std::chrono::microseconds(50);

/// The right to issue one stream's commands, which one thread holds at a time: the worker, or a caller that
/// would otherwise wait for it. Any thread may use this; what it guards is reached through an Issuer.
class alignas(cache_line) IssueRight {
public:
    IssueRight(std::uint64_t last, OwnedStream owned) {
        state_.backlog = Backlog(last);
        state_.next = last + 1;
        state_.owned_stream = std::move(owned);
    }

    [[nodiscard]] bool is_held() const { return is_held_; }
    /// Whether a caller will probably issue the stream's next commands.
    [[nodiscard]] bool is_attended(Time now) const { return now < *attended_at + attention_span; }

    // What tells the worker to leave the stream to its callers.

    /// How many hold the right, or are trying for it.
    std::atomic<std::uint32_t> callers = 0;
    /// When a short trip's wait last ended, or other code last had the stream.
    Hint<Time> attended_at;
    /// What the last wait with no time limit was for, and how many commands that was after the one before.
    Hint<std::uint64_t> awaited;
    Hint<std::uint64_t> trip_length;
    /// Set while a thread is submitting a short run, which it will probably have issued by then.
    Hint<Time> promised_until;
    Hint<bool> is_borrowed;
    /// Set, until the next wait, if a borrowing began while the stream was attended.
    Hint<bool> is_often_borrowed;
    /// Set while the worker leaves the stream to its callers, and will look again by itself.
    Hint<bool> is_left;
    /// The thread that has the raw stream, or is about to start one for it.
    std::atomic<std::thread::id> lent_to{};

private:
    friend class Issuer;

    std::atomic<bool> is_held_ = false;
    alignas(cache_line) IssueState state_;
};

/// Holds a stream's right to issue, if it could be had. Never wait for one while holding another.
class Issuer {
public:
    explicit Issuer(Timeline& wanted, Time deadline = at_once);
    Issuer(const Issuer&) = delete;
    Issuer& operator=(const Issuer&) = delete;
    ~Issuer();

    explicit operator bool() const { return state_ != nullptr; }
    [[nodiscard]] IssueState& state() const { return *state_; }

    /// Files the stream's inbox in its backlog.
    void take_in() const;

    void fail(std::uint64_t number, const Status& cause) const;
    void note_clear_skipped(std::uint64_t number) const;
    void note_free_retired() const;
    /// Counts the commands from `first` up to the next as a batch, and wakes those that wait for them to be
    /// issued.
    void publish_batch(std::uint64_t first) const;
    void publish_retired(std::uint64_t number) const;
    /// Keeps completion short of this download, whatever the GPU has written, until its bytes are delivered.
    void hold_at(std::uint64_t number) const;
    [[nodiscard]] const CompletionCounter* completion_counter() const;

    Timeline& timeline;

private:
    IssueState* state_ = nullptr;
};

}  // namespace sluice
