#pragma once

#include <functional>

#include "workers/queue/command_queue.hpp"
#include "workers/rhythm.hpp"

namespace sluice {

/// What the worker does when a round of its loop has moved nothing: spin, nap or sleep. Worker only.
class Rest {
public:
    Rest(Doorbell& doorbell, const CommandQueue& queue) : doorbell_(doorbell), queue_(queue) {}

    /// Call after each round that has moved something.
    void interrupt();

    /// One step of resting. While `expecting` news that rings no doorbell, such as the GPU's, it only naps.
    void take(bool expecting);

    /// A short nap, through which submits on streams that are open for errands pass unheard. `take_in` has
    /// the last look at the queue, and says whether it brought work for any other stream.
    void doze(const std::function<bool()>& take_in);

private:
    void spin(Time now);
    void sleep(Time until);

    Doorbell& doorbell_;
    const CommandQueue& queue_;
    Rhythm rhythm_;
    std::optional<Rhythm::Window> window_;
    bool is_resting_ = false;
    bool was_idle_ = false;
    Time since_;
    Time last_look_;
    Time yielded_;
    /// How late timed sleeps have been ending.
    Duration oversleep_ = std::chrono::microseconds(50);
};

}  // namespace sluice
