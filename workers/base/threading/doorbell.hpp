#pragma once

#include <atomic>
#include <cstdint>

#include "workers/base/hooks.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// How any thread wakes the one worker. Only a sleeping worker is signalled.
///
/// No wake-up is lost: the worker announces its sleep and then looks for work, while a producer takes its
/// claim in the queue and then looks for a sleeper. All four steps are sequentially consistent, so one sees
/// the other.
class alignas(cache_line) Doorbell {
public:
    /// For a producer that has enqueued from a claim.
    void wake() {
        hook::point("wake.look");
        if (is_asleep()) [[unlikely]]
            signal();
    }

    /// For any other news.
    void ring() {
        if (!rung_) rung_ = true;
        hook::point("wake.look");
        if (asleep_ != 0) signal();
    }

    [[nodiscard]] bool is_asleep() const { return asleep_ != 0; }

    /// Worker only: whether there has been news since it last asked.
    [[nodiscard]] bool is_rung() const { return rung_; }
    bool answer() { return rung_ && rung_.exchange(false); }

    /// Worker only. False if there was news or the queue was not `quiet`, so that it did not sleep.
    template <class Predicate>
    bool sleep(Predicate quiet, Time deadline) {
        constexpr std::uint32_t announced = 1;
        hook::point("sleep.announce");
        asleep_ = announced;
        hook::point("sleep.look");
        const bool sleeps = !rung_ && quiet();
        hook::point("sleep.begin");
        if (sleeps) platform::sleep_on(asleep_, announced, deadline);
        asleep_ = 0;
        return sleeps;
    }

    [[nodiscard]] Time woken_at() const { return woken_at_; }
    [[nodiscard]] std::uint64_t wake_ups() const { return wake_ups_; }

private:
    void signal() {
        woken_at_ = Clock::now();
        hook::point("wake.clear");
        if (asleep_.exchange(0) == 0) return;
        hook::point("wake.signal");
        ++wake_ups_;
        platform::wake_all_on(asleep_);
    }

    std::atomic<std::uint32_t> asleep_ = 0;
    std::atomic<Time> woken_at_{};
    std::atomic<std::uint64_t> wake_ups_ = 0;
    /// Apart from the flag that every submit reads.
    alignas(cache_line) std::atomic<bool> rung_ = false;
};

}  // namespace sluice
