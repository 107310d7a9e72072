#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "workers/base/platform/clock.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// Times some of a stream's commands, the first among them, from their submit until they are issued.
class alignas(cache_line) DelaySamples {
public:
    /// Any thread: `count` commands are about to be pushed, after number `last`. Another thread may get those
    /// numbers, but at much the same time.
    void note_submitting(std::uint64_t last, std::uint64_t count) {
        for (std::uint64_t number = next_sampled(last + 1); number <= last + count; number += period)
            [[unlikely]] {
                // Release: pairs with the issuer's load of the number.
                slot(number).time.store(Clock::now(), std::memory_order_release);
                slot(number).number.store(number, std::memory_order_release);
            }
    }

    /// The issuer: calls `visit` with the delay of each sampled command among those that it has just issued.
    template <class Visit>
    void note_issued(std::uint64_t first, std::uint64_t last, Visit visit) {
        for (std::uint64_t number = next_sampled(first); number <= last; number += period) {
            // A backlog of over 8,000 commands has reused the slot.
            if (slot(number).number == number)
                visit(std::max(Clock::now() - slot(number).time.load(), Duration{}));
        }
    }

private:
    /// Reading the clock and sharing a line would show in a submit's 99th percentile if more than one in a
    /// hundred did. A prime is in step with no loop.
    static constexpr std::uint64_t period = 251;

    struct Slot {
        std::atomic<std::uint64_t> number = 0;
        std::atomic<Time> time{};
    };

    static std::uint64_t next_sampled(std::uint64_t from) {
        return (from + period - 2) / period * period + 1;
    }
    Slot& slot(std::uint64_t number) { return slots_[number / period % slots_.size()]; }

    std::array<Slot, 32> slots_;
};

}  // namespace sluice
