#include "pacing.hpp"

#include "startup.hpp"

namespace sluice::shim {
namespace {

/// A shorter run ends in a wait before the worker has made up for the hand-over.
constexpr std::uint32_t least_length = 16;

bool is_forced() { return runtime::shim_mode == runtime::ShimMode::force; }

}  // namespace

Run& Run::own() {
    thread_local constinit Run run;
    return run;
}

bool Run::extend(CUcontext context, CUstream stream) {
    turn_to(context, stream);
    length_ = std::min(length_ + 1, least_length);
    if (is_exiting || is_capturing()) return false;
    return is_forced() || (std::max(length_, previous_length_) >= least_length &&
                           runtime::shim_mode == runtime::ShimMode::on && !has_profiler && platform::has_several_cores());
}

void Run::end() {
    if (length_ > 0) previous_length_ = std::exchange(length_, 0);
}

bool Run::is_worth_a_waking() {
    if (is_forced()) return true;
    const Time now = Clock::now();
    return now - std::exchange(found_asleep_at_, now) < spin_times().between_calls && !spares_processor();
}

void Run::change_streams(CUcontext context, CUstream stream) {
    if (std::exchange(has_queued_, false)) {
        if (const std::shared_ptr<Stream> last = find_held_stream(context_, stream_)) last->flush();
    }
    if (!is_forced()) end();
    context_ = context;
    stream_ = stream;
}

}  // namespace sluice::shim
