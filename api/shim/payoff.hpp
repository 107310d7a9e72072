// A short run is held until its thread waits, and then leaves as one graph. That delays its first kernel.
#pragma once

#include <memory>

#include "workers/stream/timeline.hpp"

namespace sluice::shim {

/// Weighs what holding one thread's short runs has cost against what their graphs have saved.
class Payoff {
public:
    /// Counts a call. After a spell of losses, many are refused.
    bool allows() { return refused_calls_ == 0 || --refused_calls_ == 0; }

    /// Before a command of a short run is submitted.
    void hold(Timeline& timeline) {
        if (!is_holding_) begin(timeline);
        ++held_;
    }

    /// Before what is held is handed to the driver.
    void release() {
        if (std::exchange(is_holding_, false)) released_at_ = Clock::now();
    }
    /// The run has proved long, so the worker is to have it.
    void abandon() { is_holding_ = false, held_ = 0; }
    void note_wait() { was_awaited_ = true; }
    void note_new_stream() { balance_ -= cost_of_opening; }

private:
    static constexpr Duration most_balance = std::chrono::microseconds(400);
    static constexpr Duration cost_of_opening = std::chrono::microseconds(30);
    static constexpr std::uint32_t least_refusal = 1024;

    void begin(Timeline& timeline);
    [[nodiscard]] Duration gain_of_last_run(Time now) const;

    Duration balance_ = most_balance;
    std::uint32_t refused_calls_ = 0;
    std::uint32_t next_refusal_ = least_refusal;

    // The run that is held, or else the last one.
    std::shared_ptr<Timeline> timeline_;
    bool is_holding_ = false;
    bool was_awaited_ = false;
    std::uint32_t held_ = 0;
    Time began_at_;
    Time released_at_;
    /// The stream's counts when it began.
    std::uint64_t nodes_before_ = 0;
    std::uint64_t graphs_before_ = 0;
};

}  // namespace sluice::shim
