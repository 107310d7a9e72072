#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "workers/base/platform/clock.hpp"

namespace sluice {

/// Learns when a periodic caller will next submit, from when it has.
class Rhythm {
public:
    struct Window {
        Time opens;
        Time closes;
        /// How long to sleep at a time until it opens.
        Duration longest_sleep;
    };

    /// Beyond this, a wake-up no longer matters.
    static constexpr Duration longest_period = std::chrono::milliseconds(100);

    void note_arrival(Time time) {
        intervals_[count_++ % intervals_.size()] = time - last_;
        last_ = time;
    }

    /// When to be awake for the next arrival. Nothing unless most of the last intervals agree.
    [[nodiscard]] std::optional<Window> next_window() const {
        using namespace std::chrono_literals;
        auto sorted = intervals_;
        std::sort(sorted.begin(), sorted.end());
        const Duration period = sorted[sorted.size() / 2];
        // The two longest and the two shortest may be accidents.
        const Duration spread = sorted[sorted.size() - 3] - sorted[2];
        // Under 300 microseconds there is no time to sleep.
        if (period < 300us || period > longest_period || spread > period / 8) return std::nullopt;
        const auto margin = [&](Duration usual) { return std::min<Duration>(usual + 20us, period / 12); };
        const Duration earliness = std::max(period - sorted[2], lateness(period));
        return Window{last_ + period - margin(earliness), last_ + period + margin(spread),
                      period <= longest_warm_period ? warm_sleep : period};
    }

private:
    /// How late the last arrival was, by the few before it. A caller that keeps to a clock makes that up.
    [[nodiscard]] Duration lateness(Duration period) const {
        constexpr std::size_t compared = 3;
        Duration sum{};
        Duration most{};
        for (std::size_t back = 1; back <= compared; ++back) {
            sum += intervals_[(count_ - back) % intervals_.size()] - period;
            most = std::max(most, sum);
        }
        return most;
    }

    /// After one sleep of 0.8 ms the worker's caches are cold, and a launch takes it three times as long.
    /// Timed sleeps of this length avoid that: KVM polls through up to 200 microseconds.
    static constexpr Duration warm_sleep = std::chrono::microseconds(180);
    /// Beyond this, the 17 microseconds saved are not worth keeping a core from deep sleep.
    static constexpr Duration longest_warm_period = std::chrono::milliseconds(5);

    std::array<Duration, 12> intervals_{};
    std::size_t count_ = 0;
    Time last_;
};

}  // namespace sluice
