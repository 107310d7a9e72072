// A call is queued only where that costs its caller less than making it: in a long run of calls on one stream, with a
// second core and a worker that is awake.
#pragma once

#include "call.hpp"
#include "workers/base/threading/doorbell.hpp"

namespace sluice::shim {

/// After either is set, all goes direct.
inline std::atomic<bool> is_exiting = false;
inline std::atomic<bool> has_profiler = false;

/// What one thread has lately called.
class Run {
public:
    static Run& own();

    /// Counts a call that could be queued. Returns whether the run is, or will probably be, long enough.
    bool extend(CUcontext context, CUstream stream);
    /// The last direct call may have told the application of a fault, which every later call must then report.
    [[nodiscard]] bool has_just_begun() const { return length_ == 1; }
    /// The thread makes a call that cannot be queued.
    void end();

    /// Whether the worker is awake, or is worth waking.
    bool finds_worker(const Doorbell& doorbell) { return !doorbell.is_asleep() || is_worth_a_waking(); }

    /// The thread's calls keep their order across streams, so this hands over what it has queued on any other.
    void turn_to(CUcontext context, CUstream stream) {
        if (stream != stream_ || context != context_) [[unlikely]]
            change_streams(context, stream);
    }
    void note_queued() { has_queued_ = true; }

private:
    bool is_worth_a_waking();
    void change_streams(CUcontext context, CUstream stream);

    CUcontext context_ = nullptr;
    CUstream stream_ = nullptr;
    std::uint32_t length_ = 0;
    std::uint32_t previous_length_ = 0;
    bool has_queued_ = false;
    Time found_asleep_at_;
};

}  // namespace sluice::shim
