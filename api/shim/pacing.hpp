// A call is queued only where that costs its caller less than making it: in a long run of calls on one
// stream, with a second core and a worker that is awake.
#pragma once

#include "call.hpp"
#include "streams.hpp"
#include "workers/base/platform/per_thread.hpp"

namespace sluice::shim {

/// After either is set, all goes direct.
inline std::atomic<bool> is_exiting = false;
inline std::atomic<bool> has_profiler = false;

/// Set before the first call is queued. Until then, calls may go uncounted.
inline std::atomic<bool> has_queued_any = false;

/// What one thread has lately called.
class Run {
public:
    Run() = default;
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { cached = nullptr; }

    static Run& own() { return cached != nullptr ? *cached : *(cached = &platform::per_thread<Run>()); }

    /// Keeps track of the run, if that is all that the call needs.
    static bool takes_shortcut(const Call& call) {
        Run* const run = cached;
        const Shortcut shortcut = call.site.shortcut;
        if (shortcut == Shortcut::never || run == nullptr || has_queued_any || is_observed() ||
            is_capturing() || is_forced()) {
            return false;
        }
        if (CUstream handle = call.named_stream();
            shortcut != Shortcut::ends_run && handle != run->latest_.handle) {
            if (handle != run->earlier_.handle) return false;
            std::swap(run->latest_, run->earlier_);
            run->end();
        }
        if (shortcut != Shortcut::extends_run_on_stream) return run->end(), true;
        return run->rests() || !run->grow();
    }

    /// The stream that the handle means, or null for none. The thread's calls keep their order across
    /// streams, so this hands over what it has queued on any other.
    Stream* turn_to(CUcontext context, CUstream handle) {
        if (!latest_.is(context, handle)) [[unlikely]]
            change_streams(context, handle);
        return latest_.stream.get();
    }

    /// Counts a call that could be queued. Returns whether the run is, or will probably be, long enough.
    bool extend();
    [[nodiscard]] bool is_long() const { return std::max(length_, previous_length_) >= least_length; }
    /// The last direct call may have told the application of a fault, which every later call must then
    /// report.
    [[nodiscard]] bool has_just_begun() const { return length_ == 1; }
    /// The thread makes a call that cannot be queued.
    void end() {
        if (length_ > 0) previous_length_ = std::exchange(length_, 0);
    }

    /// Whether the worker is awake, or is worth waking.
    bool finds_worker(const Doorbell& doorbell) { return !doorbell.is_asleep() || is_worth_a_waking(); }

    /// Queueing has proved impossible, so the next calls go direct with no further ado.
    void rest() { resting_calls_ = calls_per_rest; }
    void note_queued() { has_queued_ = true; }

private:
    struct Named {
        CUcontext context = nullptr;
        CUstream handle = nullptr;
        std::shared_ptr<Stream> stream;

        [[nodiscard]] bool is(CUcontext current, CUstream named) const {
            return handle == named && context == current && stream && !stream->is_gone;
        }
    };

    /// A shorter run ends in a wait before the worker has made up for the hand-over.
    static constexpr std::uint32_t least_length = 16;
    static constexpr std::uint32_t calls_per_rest = 256;

    bool rests() { return resting_calls_ > 0 && --resting_calls_ > 0; }
    bool grow() {
        length_ = std::min(length_ + 1, least_length);
        return is_long();
    }
    bool is_worth_a_waking();
    void change_streams(CUcontext context, CUstream handle);

    static inline thread_local Run* cached = nullptr;

    Named latest_;
    Named earlier_;
    std::uint32_t length_ = 0;
    std::uint32_t previous_length_ = 0;
    std::uint32_t resting_calls_ = 0;
    bool has_queued_ = false;
    Time found_asleep_at_;
};

}  // namespace sluice::shim
