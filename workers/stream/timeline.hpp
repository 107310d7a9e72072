#pragma once

#include <cstring>
#include <memory>
#include <optional>

#include "workers/stream/branches.hpp"
#include "workers/stream/counters.hpp"
#include "workers/stream/delay_samples.hpp"
#include "workers/stream/groups.hpp"
#include "workers/stream/hub.hpp"
#include "workers/stream/issue_right.hpp"
#include "workers/stream/progress.hpp"
#include "workers/stream/waived_waits.hpp"

namespace sluice {

enum class BatchingMode {
    off,
    on,
    /// Every run of launches waits for a graph of its length.
    force,
};

enum class OnFailure {
    /// What follows is skipped, and submits are refused, until a clear.
    cancel_followers,
    /// The stream goes on, and remembers its first failure until a clear.
    remember,
};

/// A stream that an application owns, the legacy one included. Nothing is put on it but the commands, so each
/// counts as complete once it is issued, and the submitter has to know that it fits the hardware queues.
struct ForeignStream {
    CUstream handle = nullptr;
    /// Called by the issuer after each batch, with the entries that its commands would have taken one by one,
    /// and those that they took.
    std::function<void(std::uint32_t one_by_one, std::uint32_t taken)> on_issued = {};
    /// Called by the issuer for a command that the driver has refused.
    std::function<void(Timeline&, std::uint64_t number, CUresult)> on_refusal = {};
};

struct TimelineOptions {
    std::uint32_t capacity = 4096;
    /// Higher is more urgent, both for the worker and on the GPU.
    int priority = 0;
    BatchingMode batching = BatchingMode::on;
    OnFailure on_failure = OnFailure::cancel_followers;
    /// In place of a new stream.
    std::optional<ForeignStream> foreign;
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

/// One stream as a sequence of numbered commands, and the ways to submit and cancel them. Any thread may use
/// it. It must be closed before it is dropped.
class Timeline : public Progress, public std::enable_shared_from_this<Timeline> {
public:
    Timeline(std::shared_ptr<StreamHub> shared, const TimelineOptions& chosen,
             CompletionCounter* completion_counter, OwnedStream owned);
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;
    ~Timeline();

    // ---- Submitting. An attachment is taken over only if a number is returned. ----

    /// Why submits would be pointless: the timeline has ended or failed.
    Status admission() const {
        return has_ended() || failures.failed_at() > last_clear_ ? refusal() : Status{};
    }
    bool has_room() { return numbering_.last() < limit_ || raise_limit(retired()); }
    /// Also counts what has completed but is not yet retired, which costs the worker's cache more.
    bool has_room_exactly() { return raise_limit(completed()); }

    /// The command's number, or 0 if the stream is full.
    std::uint64_t try_submit(const ir::Command& command, Attachment* attachment = nullptr);
    /// The same, but the attachment, if there is one, is released unless a number is returned.
    std::uint64_t try_submit_or_release(const Draft& draft) {
        return or_undo([&] { return try_submit(draft.command, draft.attachment); }, [&] { draft.release(); });
    }
    /// Completes a draft that holds a new launch. False if there is no room for the arguments, or `value_of`
    /// gives up, as in ir::Kernel::pack.
    template <class ValueOf>
    [[gnu::always_inline]] bool draft_launch(Draft& draft, const ir::Kernel& kernel, const ir::Shape& shape,
                                             ValueOf value_of) {
        ir::Launch& launch = *std::get_if<ir::Launch>(&draft.command);
        launch.kernel = &kernel;
        launch.shape = shape;
        if (launch.is_inline()) return kernel.pack(launch.inline_arguments.data(), value_of);
        const Piece piece = arguments.take(kernel.argument_bytes);
        if (!piece) return false;
        launch.outside_arguments = piece.data;
        std::memset(piece.data, 0, kernel.argument_bytes);
        draft.attachment = piece.chunk;
        if (kernel.pack(piece.data, value_of)) return true;
        draft.release();
        return false;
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

    // ---- Progress against what has been submitted ----

    [[nodiscard]] std::uint64_t last_submitted() const { return numbering_.last(); }
    /// The same, for a thread or a freed block that will wait for it. If that is a loan, it is not renewed.
    std::uint64_t last_to_await() {
        const std::uint64_t last = last_submitted();
        move_towards(wanted_through_, last, std::greater());
        return last;
    }
    [[nodiscard]] bool is_last_and_unwanted(std::uint64_t number) const {
        return number == last_submitted() && number > wanted_through_;
    }
    [[nodiscard]] std::uint64_t backlog() const {
        const std::uint64_t earlier = issued();
        return last_submitted() - earlier;
    }
    [[nodiscard]] bool is_idle() const { return completed() >= last_submitted(); }

    [[nodiscard]] Prospect prospect() const { return is_idle() ? Prospect::idle : Prospect::busy; }
    /// Whether the command has completed, and with it all that the stream was asked to wait for before it.
    bool has_run_through(std::uint64_t number) {
        return completed() >= number && waived_waits.are_met(number);
    }

    /// For news of the stream that is no command.
    void call_worker() {
        if (!right.is_left) hub_->doorbell.ring();
    }
    /// Gives the worker a moment to release the attachments of commands that have completed.
    void settle();

    // ---- Giving up. On return, no download that was cancelled is written any more. ----

    Status cancel(std::uint64_t number);
    void cancel_all();
    /// Cancels every download, now and later, and nothing else.
    void drop_downloads();
    /// Cancels all that can be, now and later.
    void revoke(const Status& reason);
    /// The same, and wakes every waiter with `reason`.
    void abandon(const Status& reason);
    /// The same, but work that is on the GPU will not be heard of again either.
    void condemn(const Status& reason);

    /// For the thread that copies downloads out.
    void copy_out(const CopyOut& piece);
    [[nodiscard]] std::uint64_t copy_outs_done() const { return copy_outs_done_; }

    /// The timeline that an ir::Wait's attachment keeps alive.
    static Timeline& target_of(const Entry& wait);

    [[nodiscard]] StreamHub& hub() const { return *hub_; }

private:
    friend class Intake;
    friend class Issuer;

    std::uint64_t push(const ir::Command& command, Attachment* attachment, std::uint64_t limit);
    Status refusal() const;
    bool raise_limit(std::uint64_t ended);
    void cancel_through(std::uint64_t last, const Status& reason);
    void await_copy_out();

    const std::shared_ptr<StreamHub> hub_;
    std::atomic<std::uint64_t> last_clear_ = 0;

    // Written by submitting threads.
    alignas(cache_line) Numbering numbering_;
    /// A number up to which there is known to be room, so that a submit seldom reads what the worker writes.
    std::atomic<std::uint64_t> limit_;
    std::atomic<std::uint64_t> wanted_through_ = 0;

    alignas(cache_line) std::atomic<std::uint64_t> frees_ = 0;
    std::atomic<std::uint64_t> copy_outs_done_ = 0;
    DelaySamples delay_samples_;
    std::mutex copy_out_mutex_;
    bool drops_downloads_ = false;
    Inbox inbox_;

public:
    alignas(cache_line) const TimelineOptions options;
    const CUstream stream;
    WaivedWaits waived_waits;
    Groups groups;
    Branches branches;
    alignas(cache_line) Share arguments;
    Share uploads;
    Share downloads;
    CounterSet counters;
    IssueRight right;
};

}  // namespace sluice
