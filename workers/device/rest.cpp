#include "workers/device/rest.hpp"

#include <utility>

#include "workers/base/threading/wake_mode.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// A shorter pause is part of one burst of submits, and no beat of a rhythm.
constexpr Duration least_gap = 50us;

/// A thread that has waited submits again within this, if at all.
constexpr Duration between_trips = 15us;

/// Timed sleeps grow with the silence, so that noticing its end adds under 1% to a long wait and costs next
/// to no CPU.
constexpr int silence_per_poll = 128;
constexpr Duration shortest_poll_sleep = 40us;
constexpr Duration longest_poll_sleep = 1ms;

/// A hypervisor parks a core that has been idle for about this long.
constexpr Duration time_to_go_cold = 250us;

constexpr Duration yield_interval = 20us;
constexpr Duration most_oversleep = 200us;

}  // namespace

void Rest::interrupt() {
    if (!std::exchange(is_resting_, false) || !was_idle_) return;
    hub_.delegation.is_open = false;
    // Neither needs the clock to be read here, on the way to issuing.
    const Time arrival = hub_.doorbell.woken_at() > since_ ? hub_.doorbell.woken_at() : last_look_;
    if (arrival - since_ >= least_gap) rhythm_.note_arrival(arrival);
}

void Rest::note_commands() {
    if (is_resting_ && !was_idle_ && last_look_ - since_ > between_trips)
        trickles_until_ = last_look_ + 2 * Rhythm::longest_period;
    is_behind_ = false;
    interrupt();
}

Duration Rest::spin_time(bool expecting, bool is_periodic, const std::function<bool()>& is_needed) const {
    if (stays_longer_) return spin_times().between_calls;
    if (!is_periodic || (expecting && (last_look_ < trickles_until_ || is_needed())))
        return spin_times().worker;
    return is_behind_ ? Duration::zero() : between_trips;
}

void Rest::take(bool expecting, const std::function<bool()>& is_needed) {
    const Time now = Clock::now();
    last_look_ = now;
    if (!std::exchange(is_resting_, true)) {
        since_ = yielded_ = now;
        // Even while expecting, since a caller may retire what is left without the worker.
        window_ = wake_mode != WakeMode::balanced ? std::nullopt : rhythm_.next_window();
    }
    was_idle_ = !expecting;

    const bool may_spin = platform::has_several_cores();
    const bool is_periodic = may_spin && window_ && now < window_->closes;
    if (may_spin && now - since_ < spin_time(expecting, is_periodic, is_needed)) return spin(now);
    stays_longer_ = false;
    if (expecting) {
        is_behind_ = is_periodic && !is_needed();
        return sleep(now +
                     std::clamp((now - since_) / silence_per_poll, shortest_poll_sleep, longest_poll_sleep));
    }
    if (!is_periodic) return sleep(never);

    const Time alarm = window_->opens - oversleep_;
    if (now >= alarm) return spin(now);
    sleep(std::min(alarm, now + window_->longest_sleep));
    if (last_look_ > alarm) oversleep_ += (std::min(last_look_ - alarm, most_oversleep) - oversleep_) / 8;
}

void Rest::spin(Time now) {
    hub_.delegation.is_open = was_idle_ && now - since_ > time_to_go_cold;
    hub_.delegation.serve();
    platform::relax();
    if (now - yielded_ < yield_interval) return;
    yielded_ = now;
    std::this_thread::yield();
}

void Rest::sleep(Time until) {
    hub_.delegation.is_open = false;
    // A producer that was preempted in mid-push keeps the worker awake, and may need this core to finish.
    if (!hub_.doorbell.sleep([this] { return hub_.intake.is_quiet(); }, until)) std::this_thread::yield();
    last_look_ = yielded_ = Clock::now();
}

}  // namespace sluice
