#include "pacing.hpp"

#include "runtime/process/settings.hpp"
#include "startup.hpp"

namespace sluice::shim {
[[gnu::hot]] bool Run::extend(const Site& site) {
    const bool could_gain = grow(site);
    if (is_exiting) return false;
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
    if (!is_forced()) end_on_stream();
    if (std::exchange(has_queued_, false)) ahead_ = latest_.stream;
    if ((!is_long() && !is_forced()) || context != latest_.context || handle == CU_STREAM_PER_THREAD)
        hand_over();
    std::swap(latest_, earlier_);
    if (latest_.is(context, handle)) return;
    latest_ = {context, handle, hold_stream(context, handle)};
    if (latest_.stream && latest_.stream->gpu->context == context) start_worker(*latest_.stream->gpu);
}

}  // namespace sluice::shim
