#include <thread>

#include "catch.hpp"
#include "workers/base/threading/doorbell.hpp"

#ifndef __OPTIMIZE__
#error "Without optimisation every atomic store has a fence, and this test could not fail."
#endif

namespace sluice {
namespace {

using namespace std::chrono_literals;

// No pause can show this. It takes two cores that store and then load at the same moment.
TEST_CASE("the processor does not let the worker's look overtake its announcement of sleep") {
    Doorbell doorbell;
    constexpr std::uint64_t over = UINT64_MAX;
    alignas(cache_line) std::atomic<std::uint64_t> begun = 0;
    alignas(cache_line) std::atomic<std::uint64_t> rung = 0;
    const auto await = [](const std::atomic<std::uint64_t>& counter, std::uint64_t round) {
        for (Backoff backoff; counter < round;) backoff.pause();
        return counter != over;
    };
    const std::jthread ringer([&] {
        for (std::uint64_t round = 1; await(begun, round); rung = round++) doorbell.ring();
    });

    std::uint64_t missed = 0;
    const Time deadline = Clock::now() + 2s;
    for (std::uint64_t round = 1; round != 300'000 && missed == 0 && !has_passed(deadline); ++round) {
        const std::uint64_t before = doorbell.wake_ups();
        begun = round;
        for (std::uint64_t delay = round % 16; delay != 0; --delay) platform::relax();
        const bool would_sleep = doorbell.sleep([&] { return await(rung, round); }, at_once);
        await(rung, round);
        if (would_sleep && doorbell.wake_ups() == before) ++missed;
        doorbell.answer();
    }
    begun = over;
    CHECK(missed == 0);
}

}  // namespace
}  // namespace sluice
