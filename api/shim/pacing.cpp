#include "pacing.hpp"

#include "runtime/process/settings.hpp"
#include "startup.hpp"

namespace sluice::shim {
[[gnu::hot]] bool Run::extend() {
    const bool could_gain = grow();
    if (is_exiting || is_capturing()) return false;
    if (is_forced()) return true;
    if (!is_counting && rests()) return false;
    if (has_profiler || !platform::has_several_cores()) return rest(), false;
    return could_gain && (is_long() || payoff.allows());
}

bool Run::is_worth_a_waking() {
    if (is_forced()) return true;
    const Time now = Clock::now();
    return now - std::exchange(found_asleep_at_, now) < spin_times().between_calls && !spares_processor();
}

void Run::change_streams(CUcontext context, CUstream handle) {
    hand_over();
    if (std::exchange(has_queued_, false)) latest_.stream->flush();
    // Such runs are mostly cut up by events.
    if (!is_forced()) end(false);
    std::swap(latest_, earlier_);
    if (latest_.is(context, handle)) return;
    latest_ = {context, handle, hold_stream(context, handle)};
    if (latest_.stream && latest_.stream->gpu->context == context) start_worker(*latest_.stream->gpu);
}

}  // namespace sluice::shim
