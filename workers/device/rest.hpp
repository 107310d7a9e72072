#pragma once

#include <functional>

#include "workers/device/rhythm.hpp"
#include "workers/stream/hub.hpp"

namespace sluice {

/// What the worker does when a round of its loop has moved nothing: spin or sleep. Worker only.
class Rest {
public:
    explicit Rest(StreamHub& hub) : hub_(hub) {}

    /// Call after each round that has moved something.
    void interrupt();
    /// The same, for new commands.
    void note_commands();

    /// One step of resting. While `expecting` news that rings no doorbell, such as the GPU's, it only sleeps
    /// between polls. `is_needed` says whether anything waits for the worker to pass that news on.
    void take(bool expecting, const std::function<bool()>& is_needed);

    /// It has issued for an application, whose calls go past it while it sleeps.
    void expect_more() { stays_longer_ = true; }

private:
    [[nodiscard]] Duration spin_time(bool expecting, bool is_periodic,
                                     const std::function<bool()>& is_needed) const;
    void spin(Time now);
    void sleep(Time until);

    StreamHub& hub_;
    Rhythm rhythm_;
    std::optional<Rhythm::Window> window_;
    bool is_resting_ = false;
    bool was_idle_ = false;
    bool stays_longer_ = false;
    /// Set if it has slept while others read the GPU's news themselves. A thread that submits straight after
    /// that news has then already done so.
    bool is_behind_ = false;
    /// Until then, a caller is taken to pause between the commands of one beat.
    Time trickles_until_;
    Time since_;
    Time last_look_;
    Time yielded_;
    /// How late timed sleeps have been ending.
    Duration oversleep_ = std::chrono::microseconds(50);
};

}  // namespace sluice
