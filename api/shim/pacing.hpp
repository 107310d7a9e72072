// A call is queued only where that pays: in a long run of calls on one stream, which the worker issues, or in
// a short one that leaves as a graph. Either needs a second core, and a worker that is awake.
#pragma once

#include "call.hpp"
#include "payoff.hpp"
#include "substitute.hpp"
#include "workers/base/platform/per_thread.hpp"

namespace sluice::shim {

/// After either is set, all goes direct.
inline std::atomic<bool> is_exiting = false;
inline std::atomic<bool> has_profiler = false;

/// Set before a call is queued, or a block kept. Otherwise calls may go uncounted.
inline std::atomic<bool> is_counting = false;

/// No block that the shim knows lies below this. The driver's pools do, as a rule.
inline std::atomic<std::uint64_t> lowest_block = UINT64_MAX;

/// Has what is submitted to `later` from now on be issued after that command. False if there is no room.
inline bool keep_behind(Timeline& later, Timeline& earlier, std::uint64_t number) {
    return &later == &earlier || earlier.issued() >= number ||
           later.try_submit_wait(earlier, number, true) != 0;
}

/// What one thread has lately called.
class Run {
public:
    Run() = default;
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { cached = nullptr; }

    static Run& own() { return cached != nullptr ? *cached : *(cached = &platform::per_thread<Run>()); }

    /// Keeps track of the run, if that is all that the call needs.
    static bool takes_shortcut(Call call) {
        Run* const run = cached;
        const Shortcut shortcut = call.site.shortcut;
        if (shortcut == Shortcut::never || run == nullptr || is_counting || is_observed() || is_capturing() ||
            is_forced() || run->substitute.is_entered()) {
            return false;
        }
        if (shortcut == Shortcut::keeps_run) return !has_late_failures();
        if (shortcut == Shortcut::frees_on_stream && call.leading_argument(0) >= lowest_block) return false;
        if (CUstream handle = call.named_stream();
            shortcut != Shortcut::ends_run && handle != run->latest_.handle) {
            if (handle != run->earlier_.handle) return false;
            std::swap(run->latest_, run->earlier_);
            run->end_on_stream();
        }
        if (shortcut != Shortcut::extends_run_on_stream) return run->end(), true;
        return run->rests() || !run->grow(call.site) || (!run->is_long() && !run->payoff.allows());
    }

    /// The stream that the handle means, or null for none. The thread's calls keep their order across
    /// streams, so what it has queued on any other is handed over, or else is for follow_earlier().
    Stream* turn_to(CUcontext context, CUstream handle) {
        if (!latest_.is(context, handle)) [[unlikely]]
            change_streams(context, handle);
        return latest_.stream.get();
    }

    /// Counts a call that could be queued. Returns whether it is to be.
    bool extend(const Site& site);
    /// Before a command is submitted: has its timeline keep behind the thread's last stream. False if there
    /// is no room.
    bool follow_earlier(const ReadSection& /*section*/, Timeline& timeline) const {
        Timeline* const earlier = ahead_ ? ahead_->timeline.load() : nullptr;
        return earlier == nullptr || keep_behind(timeline, *earlier, earlier->last_submitted());
    }
    void note_queued() {
        if (ahead_) ahead_ = nullptr;
    }
    /// Whether it is, or will probably be.
    [[nodiscard]] bool is_long() const {
        return std::max({length_, previous_length_, surplus_}) >= least_length;
    }
    [[nodiscard]] bool has_just_begun() const { return length_ == 1; }
    /// The thread makes a call that cannot be queued.
    void end() {
        surplus_ = launches_ = 0;
        score(length_ >= least_unawaited_length);
    }
    /// The run ended before the call that was last counted.
    void take_back() { --length_, end(); }
    void forget_length() { length_ = previous_length_ = surplus_ = 0; }

    /// False if the thread's last real call may have told it of a fault, which every later one must then
    /// report.
    [[nodiscard]] bool is_vouched() const { return is_vouched_; }
    void note_unseen_result() { is_vouched_ = false; }
    CUresult note_result(CUresult result) {
        is_vouched_ = result == CUDA_SUCCESS || !is_fatal(result);
        return result;
    }
    CUresult note_wait(CUresult result) {
        payoff.note_wait();
        if (std::exchange(is_unscored_, false)) score_ += 2;
        return note_result(result);
    }

    /// Before a command is submitted.
    void announce(Timeline& timeline) {
        has_queued_ = true;
        direct_calls_ = 0;
        if (!is_long() && !is_forced()) return payoff.hold(timeline);

        if (*timeline.right.promised_until == Time()) [[likely]]
            return;
        payoff.abandon();
        timeline.right.promised_until = Time();
    }
    /// After a direct call.
    void note_direct() {
        if (++direct_calls_ % calls_per_rest == 0 && is_counting && !is_forced()) [[unlikely]]
            stop_counting_if_quiet();
    }
    /// Before the thread's commands are handed to the driver.
    void hand_over() {
        payoff.release();
        substitute.leave();
        if (ahead_) std::exchange(ahead_, nullptr)->flush();
    }

    /// Whether the worker is awake, or is worth waking.
    bool finds_worker(const Doorbell& doorbell) { return !doorbell.is_asleep() || is_worth_a_waking(); }

    /// Queueing has proved impossible, so the next calls go direct with no further ado.
    void rest() { resting_calls_ = calls_per_rest; }
    Payoff payoff;
    Substitute substitute;

private:
    struct Named {
        CUcontext context = nullptr;
        CUstream handle = nullptr;
        std::shared_ptr<Stream> stream;

        [[nodiscard]] bool is(CUcontext current, CUstream named) const {
            return handle == named && context == current && stream && !stream->is_gone;
        }
    };

    /// A shorter run ends before the worker has made up for the hand-over.
    static constexpr std::uint32_t least_length = 16;
    /// A shorter one gains only if a wait ends it.
    static constexpr std::uint32_t least_unawaited_length = 6;
    static constexpr int least_score = 4;
    static constexpr std::uint32_t calls_per_rest = 256;

    bool rests() { return resting_calls_ > 0 && --resting_calls_ > 0; }
    /// Returns whether the run could gain.
    bool grow(const Site& site) {
        if (site.role == Role::launch) launches_ = std::min(launches_ + 1, least_length);
        length_ = std::min(length_ + 1, least_length + 1);
        return is_long() || score_ >= least_score;
    }
    void score(bool could_gain) {
        if (length_ == 0) return;
        is_unscored_ = !could_gain;
        score_ = std::clamp(score_ + (could_gain ? 1 : -1), -1, 2 * least_score);
        previous_length_ = std::exchange(length_, 0);
    }
    /// The thread changes streams. A launch that follows another saves the worker twice what that costs it.
    void end_on_stream() {
        const std::uint32_t launches = std::exchange(launches_, 0);
        const std::uint32_t saved = 2 * (std::clamp(launches, 1U, least_unawaited_length) - 1);
        surplus_ = std::clamp(surplus_ + saved, 1U, 2 * least_length) - 1;
        score(launches >= least_unawaited_length);
    }
    bool is_worth_a_waking();
    void change_streams(CUcontext context, CUstream handle);

    static inline thread_local Run* cached = nullptr;

    Named latest_;
    Named earlier_;
    std::uint32_t length_ = 0;
    std::uint32_t previous_length_ = 0;
    std::uint32_t launches_ = 0;
    /// What graphs would have gained over the thread's streams together, since it last waited.
    std::uint32_t surplus_ = 0;
    /// Its last stream, while what is queued there has yet to be put ahead of its next call.
    std::shared_ptr<Stream> ahead_;
    /// A program that makes fewer calls would not make up for opening its stream.
    std::uint32_t resting_calls_ = calls_per_rest;
    /// Rises with each run that could have gained, and falls with each other.
    int score_ = 0;
    bool is_unscored_ = false;
    std::uint32_t direct_calls_ = 0;
    bool is_vouched_ = false;
    bool has_queued_ = false;
    Time found_asleep_at_;
};

}  // namespace sluice::shim
