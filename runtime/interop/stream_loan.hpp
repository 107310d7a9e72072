#pragma once

#include "runtime/interop/interop.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"
#include "workers/device/worker.hpp"

namespace sluice::runtime {

/// Shared by its command and by the thread that has the stream, either of which may be done first.
class StreamLoan : public Loan {
public:
    explicit StreamLoan(std::shared_ptr<Timeline> lent, std::uint32_t cost = unknown_cost)
        : Loan(cost), timeline(std::move(lent)), is_priced_by_time(cost == unknown_cost) {}

    void release() noexcept override { const auto last = std::move(command_hold); }

    /// Call it with the context current, when the other code is done. A capture left open would swallow all
    /// later commands.
    Status end_stray_capture() const {
        const Driver& driver = *timeline->hub().context().driver;
        CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
        if (!is_exiting && !driver.is_stale()) driver.stream_is_capturing(timeline->stream, &capture);
        if (capture == CU_STREAM_CAPTURE_STATUS_NONE) return {};
        CUgraph graph = nullptr;
        driver.stream_end_capture(timeline->stream, &graph);
        const OwnedGraph dropped(driver, graph);
        return {Code::function_failed, "the stream was left capturing a graph, which has been dropped"};
    }

    /// On the thread that is given the stream.
    void note_begun(Time now) {
        began_ = now;
        timeline->right.lent_to = std::this_thread::get_id();
    }

    /// How many launches there has been time for. Threads that contend for the driver make fewer.
    [[nodiscard]] std::uint32_t cost_until(Time now) const {
        constexpr std::chrono::microseconds time_per_launch{2};
        constexpr std::uint32_t most_slowing = 6;
        const std::uint32_t slowing = std::clamp(worker_of(*timeline).waiters.load(), 1U, most_slowing);
        return static_cast<std::uint32_t>(
            std::min<Duration::rep>((now - began_) / (slowing * time_per_launch), most_cost));
    }

    /// Returns the time.
    Time give_back(Status outcome) {
        const Time now = Clock::now();
        // Release: pairs with the load of whoever is about to reset the device.
        if (began_ != never) timeline->right.lent_to.store({}, std::memory_order_release);
        if (began_ != never && is_priced_by_time)
            presumed_cost = std::min(presumed_cost + cost_until(now), most_cost);
        note_borrowing(*timeline, false, now);
        note_returned(std::move(outcome));
        timeline->call_worker();
        return now;
    }

    const std::shared_ptr<Timeline> timeline;
    const bool is_priced_by_time;
    std::shared_ptr<StreamLoan> command_hold;

protected:
    ~StreamLoan() = default;

private:
    Time began_ = never;
};

}  // namespace sluice::runtime
