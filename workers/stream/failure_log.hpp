#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "workers/base/status.hpp"
#include "workers/stream/queue/numbering.hpp"

namespace sluice {

/// Which of a stream's commands did not, or will not, succeed. It also settles the race between the worker,
/// which claims commands before it issues them, and a thread that cancels them. Any thread may use it.
///
/// A record is always written before completion passes its numbers, so a success is never reported falsely.
class FailureLog {
public:
    /// Records beyond this many are dropped, oldest first, once their commands have ended.
    static constexpr std::size_t history = 256;

    /// Final for a command that has ended or been claimed. For a later one, a pending clear may yet change
    /// it.
    Status outcome(std::uint64_t number) const {
        return number > troubled_through_ ? Status{} : look_up(number);
    }

    /// Whether the command is certain not to succeed, whatever clears are pending.
    [[nodiscard]] bool is_doomed(std::uint64_t number) const;

    /// The first number from `from` on that is not to be issued, or no_number.
    [[nodiscard]] std::uint64_t first_skipped(std::uint64_t from) const;

    /// False if one of them is to be skipped. Otherwise it is now too late to cancel them.
    bool claim(std::uint64_t first, std::uint64_t last);
    /// The same, but a download can still be cancelled until it is delivered, and then takes the commands up
    /// to `ticket` with it.
    bool claim_download(std::uint64_t number, std::uint64_t ticket);
    void deliver(std::uint64_t number);

    /// Cancels what is left of the commands that share a ticket. False if that is nothing. True also if they
    /// have been cancelled before.
    bool cancel(std::uint64_t first, std::uint64_t ticket, std::uint64_t completed);
    /// Cancels all that still can be, up to `last`.
    void cancel_through(std::uint64_t last, const Status& reason, std::uint64_t completed);
    /// Cancels the downloads that have begun and are not delivered.
    void cancel_downloads(const Status& reason, std::uint64_t completed);
    /// Marks every number from `first` on, claimed or not.
    void condemn_from(std::uint64_t first, const Status& reason, std::uint64_t completed);

    /// The stream is failed until clear(), and what comes in between is skipped if `cancels_followers`.
    /// The commands up to `ticket` fail with this one.
    void fail(std::uint64_t number, std::uint64_t ticket, const Status& cause, bool cancels_followers,
              std::uint64_t completed);
    /// Ends a failure, unless the clear command with this number has itself been cancelled.
    void clear(std::uint64_t number);

    /// The number of the failed command, or 0.
    [[nodiscard]] std::uint64_t failed_at() const { return failed_at_; }
    /// The failure that the stream was in at that command, even if it has been cleared since.
    Status failure_through(std::uint64_t number) const;

private:
    struct Record {
        std::uint64_t first;
        std::uint64_t last;
        Status status;
        /// Set while a clear could still shorten the range.
        bool until_cleared = false;
        /// For the command that failed the stream: the last number before the clear, or no_number.
        std::uint64_t failed_through = 0;

        [[nodiscard]] std::uint64_t reach() const { return std::max(last, failed_through); }
    };

    struct Undelivered {
        std::uint64_t number;
        std::uint64_t ticket;
    };

    /// Forgets the undelivered downloads in that range.
    void drop_undelivered(std::uint64_t first, std::uint64_t last);
    Status look_up(std::uint64_t number) const;
    [[nodiscard]] std::uint64_t first_skipped_locked(std::uint64_t from) const;
    [[nodiscard]] const Record* find_final(std::uint64_t number) const;
    void add(Record record, std::uint64_t completed);

    /// No record, kept or dropped, reaches beyond this, so that most questions need no lock.
    std::atomic<std::uint64_t> troubled_through_ = 0;
    std::atomic<std::uint64_t> failed_at_ = 0;

    alignas(64) mutable std::mutex mutex_;
    /// Where they overlap, the oldest counts.
    std::vector<Record> records_;
    std::vector<Undelivered> undelivered_;
    std::uint64_t claimed_ = 0;
    std::uint64_t expired_through_ = 0;
};

}  // namespace sluice
