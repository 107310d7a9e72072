#include "workers/rest.hpp"

#include <utility>

#include "workers/threading/wake_mode.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// A shorter pause is part of one burst of submits, and no beat of a rhythm.
constexpr Duration least_gap = 50us;

/// Naps grow with the silence, so that noticing its end adds under 1% to a long wait and costs next to no
/// CPU.
constexpr int silence_per_nap = 128;
constexpr Duration shortest_nap = 40us;
constexpr Duration longest_nap = 1ms;

/// Among 32 threads on 16 cores, 20 gains 1.2% over spinning, and 300 gains 2.2%.
constexpr std::uint64_t doze_microseconds = 250;

constexpr Duration yield_interval = 20us;
constexpr Duration most_oversleep = 200us;

}  // namespace

void Rest::interrupt() {
    if (!std::exchange(is_resting_, false) || !was_idle_) return;
    // Neither needs the clock to be read here, on the way to issuing.
    const Time arrival = doorbell_.woken_at() > since_ ? doorbell_.woken_at() : last_look_;
    if (arrival - since_ >= least_gap) rhythm_.note_arrival(arrival);
}

void Rest::take(bool expecting) {
    const Time now = Clock::now();
    last_look_ = now;
    if (!std::exchange(is_resting_, true)) {
        since_ = yielded_ = now;
        window_ = expecting || wake_mode != WakeMode::balanced ? std::nullopt : rhythm_.next_window();
    }
    was_idle_ = !expecting;

    const bool may_spin = platform::has_several_cores();
    const bool has_window = may_spin && window_ && now < window_->closes;
    if (may_spin && now - since_ < (has_window ? least_gap : spin_times().worker)) return spin(now);
    if (expecting)
        return sleep(now + std::clamp((now - since_) / silence_per_nap, shortest_nap, longest_nap));
    if (!has_window) return sleep(never);

    const Time alarm = window_->opens - oversleep_;
    if (now >= alarm) return spin(now);
    sleep(std::min(alarm, now + window_->longest_sleep));
    if (last_look_ > alarm) oversleep_ += (std::min(last_look_ - alarm, most_oversleep) - oversleep_) / 8;
}

void Rest::doze(const std::function<bool()>& take_in) {
    bool meets_push = false;
    const auto is_quiet = [&] {
        meets_push = !queue_.has_no_push_under_way();
        return !meets_push && !take_in();
    };
    const std::chrono::microseconds length(hook::value("doze.microseconds", doze_microseconds));
    doorbell_.sleep(is_quiet, Clock::now() + length, Doorbell::Depth::doze);
    if (meets_push) std::this_thread::yield();
}

void Rest::spin(Time now) {
    platform::relax();
    if (now - yielded_ < yield_interval) return;
    yielded_ = now;
    std::this_thread::yield();
}

void Rest::sleep(Time until) {
    // A producer that was preempted in mid-push keeps the worker awake, and may need this core to finish.
    if (!doorbell_.sleep([this] { return queue_.is_quiet(); }, until)) std::this_thread::yield();
    last_look_ = yielded_ = Clock::now();
}

}  // namespace sluice
