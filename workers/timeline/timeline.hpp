#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "workers/counters.hpp"
#include "workers/threading/event_count.hpp"
#include "workers/threading/wake_mode.hpp"
#include "workers/timeline/branches.hpp"
#include "workers/timeline/delay_samples.hpp"
#include "workers/timeline/errands.hpp"
#include "workers/timeline/groups.hpp"
#include "workers/timeline/ledger.hpp"
#include "workers/timeline/track.hpp"
#include "workers/timeline/waived_waits.hpp"

namespace sluice {

class Worker;

enum class BatchingMode {
    off,
    on,
    /// Every run of launches waits for a chain of its length.
    force,
};

enum class OnFailure {
    /// What follows is skipped, and submits are refused, until a clear.
    cancel_followers,
    /// The stream goes on, and remembers its first failure until a clear.
    remember,
};

struct TimelineOptions {
    std::uint32_t capacity = 4096;
    /// Higher is more urgent, both for the worker and on the GPU.
    int priority = 0;
    BatchingMode batching = BatchingMode::on;
    OnFailure on_failure = OnFailure::cancel_followers;
    /// A stream that someone else owns, the legacy one included, in place of a new one.
    std::optional<CUstream> foreign;
    /// Set if the submitters themselves make sure that all they submit fits the hardware queues.
    bool never_parks = false;
};

/// Returns the number that `submit` gives, and calls `undo` if that is 0 or it throws.
template <class Submit, class Undo>
std::uint64_t or_undo(Submit submit, Undo undo) {
    try {
        if (const std::uint64_t number = submit()) [[likely]]
            return number;
    } catch (...) {
        undo();
        throw;
    }
    undo();
    return 0;
}

/// One stream as a sequence of numbered commands: submitted, then issued, then completed on the GPU, then
/// retired by the worker. Any thread may use it, except where noted. It must be closed before it is dropped.
class Timeline : public std::enable_shared_from_this<Timeline> {
public:
    Timeline(std::shared_ptr<Worker> worker, const TimelineOptions& chosen, Words* words, OwnedStream owned);
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;
    ~Timeline();

    // ---- Submitting. An attachment is taken over only if a number is returned. ----

    /// Why submits would be pointless: the timeline has ended or failed.
    Status admission() const {
        return has_ended() || ledger.failed_at() > last_clear_ ? refusal() : Status{};
    }
    bool has_room() { return numbering_.last() < limit_ || raise_limit(retired_); }
    /// Also counts what has completed but is not yet retired, which costs the worker's cache more.
    bool has_room_exactly() { return raise_limit(completed()); }

    /// The command's number, or 0 if the stream is full.
    std::uint64_t try_submit(const ir::Command& command, Attachment* attachment = nullptr);
    /// The same, but the attachment, if there is one, is released unless a number is returned.
    std::uint64_t try_submit_or_release(const ir::Command& command, Attachment* attachment) {
        return or_undo([&] { return try_submit(command, attachment); },
                       [attachment] {
                           if (attachment != nullptr) attachment->release();
                       });
    }
    std::uint64_t try_submit_or_release(const Draft& draft) {
        return try_submit_or_release(draft.command, draft.attachment);
    }
    /// Sets up a new launch, and returns zeroed room for its arguments: inline, or in a chunk. Null if there
    /// is none.
    Piece prepare_launch(ir::Launch& launch, const ir::Kernel& kernel, const ir::Shape& shape) {
        launch.kernel = &kernel;
        launch.shape = shape;
        if (launch.is_inline()) return {launch.inline_arguments.data(), nullptr};
        const Piece piece = arguments.take(kernel.argument_bytes);
        if (piece) std::memset(piece.data, 0, kernel.argument_bytes);
        launch.outside_arguments = piece.data;
        return piece;
    }
    /// Like try_submit, but 0 unless every earlier command has completed.
    std::uint64_t try_submit_if_idle(const ir::Command& command, Attachment* attachment);
    /// The last number of the commands, or 0 if the stream is full or has `limit` unfinished groups. Room for
    /// one command is room for all.
    std::uint64_t try_submit_group(std::span<const Draft> drafts, std::uint64_t limit);
    /// A wait that keeps `target` alive. It has no attachment if there is no room for that.
    Draft draft_wait(Timeline& target, std::uint64_t number, bool orders_only);
    std::uint64_t try_submit_wait(Timeline& target, std::uint64_t number, bool orders_only);
    /// Never refused, and takes up none of the capacity. The attachment must keep this timeline alive.
    void submit_free(ir::Free::What what, Attachment* attachment);

    /// What was accepted still runs; then the stream's driver resources go. Only frees may follow.
    void close();

    // ---- Progress ----

    [[nodiscard]] std::uint64_t last_submitted() const { return numbering_.last(); }
    [[nodiscard]] std::uint64_t issued() const { return issued_; }
    [[nodiscard]] std::uint64_t retired() const { return retired_; }
    [[nodiscard]] std::uint64_t completed() const;
    [[nodiscard]] std::uint64_t backlog() const {
        const std::uint64_t earlier = issued();
        return last_submitted() - earlier;
    }
    [[nodiscard]] bool is_idle() const { return completed() >= last_submitted(); }

    /// Whether the command has completed, and with it all that the stream was asked to wait for before it.
    bool has_run_through(std::uint64_t number) {
        return completed() >= number && waived_waits.are_met(number);
    }

    /// The command's outcome, or a timeout.
    Status wait(std::uint64_t number, Time deadline);
    /// These are false if the deadline, or the timeline's end, came first.
    bool wait_completed(std::uint64_t number, Time deadline);
    bool wait_retired(std::uint64_t number, Time deadline);
    /// Waits until all that was submitted has been handed to the driver; not for the GPU.
    bool drain(Time deadline) { return wait_issued(last_submitted(), deadline); }
    bool wait_issued(std::uint64_t number, Time deadline);
    /// What the driver said to the first command that it refused, once, if that is not after `number`.
    CUresult take_refusal(std::uint64_t number);
    /// For an errand, which has seen the stream idle after that command.
    void publish_idle(std::uint64_t number) { words_->number = number; }
    /// Gives the worker a moment to release the attachments of commands that have completed.
    void settle();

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

    /// Calls `watcher` once with the outcome, perhaps on the worker, so it must be brief.
    void watch(std::uint64_t number, std::function<void(Status)> watcher);

    // ---- Giving up. On return, no download that was cancelled is written any more. ----

    Status cancel(std::uint64_t number);
    void cancel_all();
    /// Cancels all that can be, now and later.
    void revoke(const Status& reason);
    /// The same, and wakes every waiter with `reason`.
    void abandon(const Status& reason);
    /// The same, but work that is on the GPU will not be heard of again either. Worker only.
    void condemn(const Status& reason);

    [[nodiscard]] bool has_ended() const { return ended_; }
    Status ending() const;

    // ---- For the worker and its copier ----

    void fail(std::uint64_t number, const Status& cause);
    void note_refusal(std::uint64_t number, CUresult result);
    void publish_issued(std::uint64_t number);
    void publish_retired(std::uint64_t number);
    /// Keeps completion short of this download, whatever the word says, until its bytes are delivered.
    void hold_at(std::uint64_t number) { hold_ = number; }
    [[nodiscard]] std::uint64_t hold() const { return hold_; }
    void note_free_retired() { --frees_; }
    void note_clear_skipped(std::uint64_t number) { last_clear_.compare_exchange_strong(number, 0); }
    void copy_out(const CopyOut& piece);
    [[nodiscard]] std::uint64_t copy_outs_done() const { return copy_outs_done_; }
    void count(CounterSet::Counter CounterSet::*counter, std::uint64_t amount = 1);
    /// Counts the batch of the commands from `first` up to the track's next.
    void count_batch(std::uint64_t first);

    /// The timeline that an ir::Wait's attachment keeps alive.
    static Timeline& target_of(const Entry& wait);

    [[nodiscard]] Worker& worker() const { return *worker_; }
    [[nodiscard]] const Words* words() const { return words_; }

private:
    std::uint64_t push(const ir::Command& command, Attachment* attachment, std::uint64_t limit);
    /// After a push. A dozing worker gets to an open stream soon enough.
    void rouse_worker();
    void raise_record(CounterSet::Counter CounterSet::*record, std::uint64_t value);
    Status refusal() const;
    Status outcome(std::uint64_t number) const;
    bool raise_limit(std::uint64_t ended);
    bool sleep_until(std::uint64_t number, const std::function<bool()>& done, Time deadline);
    void cancel_through(std::uint64_t last, const Status& reason);
    void end(const Status& reason);
    void await_copy_out();
    void call_watchers();

    const std::shared_ptr<Worker> worker_;
    Words* const words_;
    std::atomic<bool> ended_ = false;
    std::atomic<std::uint64_t> last_clear_ = 0;

    // Written by submitting threads.
    alignas(cache_line) Numbering numbering_;
    /// A number up to which there is known to be room, so that a submit seldom reads what the worker writes.
    std::atomic<std::uint64_t> limit_;

    // Written by the worker.
    alignas(cache_line) std::atomic<std::uint64_t> retired_;
    std::atomic<std::uint64_t> hold_ = no_number;
    alignas(cache_line) std::atomic<std::uint64_t> issued_;
    std::atomic<std::uint64_t> frees_ = 0;
    std::atomic<std::uint64_t> copy_outs_done_ = 0;
    /// The lowest number that a sleeper, and that a watcher, awaits.
    std::atomic<std::uint64_t> wake_at_ = no_number;
    std::atomic<std::uint64_t> first_watched_ = no_number;
    EventCount changed_;
    EventCount drained_;

    std::atomic<std::uint64_t> refused_number_ = 0;
    std::atomic<CUresult> refusal_ = CUDA_SUCCESS;

    DelaySamples delay_samples_;

    std::mutex copy_out_mutex_;
    std::mutex watchers_mutex_;
    std::multimap<std::uint64_t, std::function<void(Status)>> watchers_;
    mutable std::mutex ending_mutex_;
    Status ending_;

public:
    alignas(cache_line) const TimelineOptions options;
    /// Names the stream in messages.
    const std::uint64_t id;
    const CUstream stream;
    Ledger ledger;
    WaivedWaits waived_waits;
    Groups groups;
    Branches branches;
    Errands errands;
    alignas(cache_line) Share arguments;
    Share uploads;
    Share downloads;
    CounterSet counters;
    Track track;
};

}  // namespace sluice
