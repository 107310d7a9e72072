// SLUICE_TEST_SECONDS sets how long the soak lasts, and SLUICE_TEST_SEED what its threads do.
#include <iomanip>
#include <iostream>
#include <random>
#include <thread>

#include "catch.hpp"
#include "footprint.hpp"
#include "support/chosen_number.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"
#include "tenants.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t thread_count = 64;
constexpr std::size_t flooder_count = 16;

// The library remembers the last 1,024 closed streams, so memory grows until that many have closed.
constexpr std::uint64_t warm_up_streams = 2048;

// Pools and the allocator's arenas keep their high-water marks, which creep up for a while.
constexpr std::size_t heap_allowance = 8 * megabyte;
constexpr std::size_t resident_allowance = 48 * megabyte;

double in_megabytes(std::size_t bytes) { return static_cast<double>(bytes) / megabyte; }

// A quarter of the time warms up, and the next and last eighths are compared.
std::pair<Footprint, Footprint> watch_memory(const Soak& soak, std::chrono::milliseconds time) {
    const auto pass = [&](std::chrono::milliseconds span) {
        const auto end = std::chrono::steady_clock::now() + span;
        while (!soak.is_over && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(50ms);
    };
    const auto measure = [&] { return typical_footprint(soak.is_over ? 0ms : time / 8); };
    pass(time / 4);
    while (!soak.is_over && soak.closed_streams < warm_up_streams) pass(100ms);
    const Footprint early = measure();
    pass(time / 2);
    return {early, measure()};
}

TEST_CASE("clients come and go beside floods, with flat memory and no stream starved") {
    confine_to_cores(2);
    const std::chrono::seconds time(chosen_number("SLUICE_TEST_SECONDS", 1200));
    const std::uint64_t seed = chosen_number("SLUICE_TEST_SEED", std::random_device()());
    INFO("SLUICE_TEST_SEED=" << seed);
    const int devices = std::min(driver_info().device_count, 4);
    const tap::Count allocations("cuMemAlloc");
    const tap::Count frees("cuMemFree");

    Soak soak;
    const Client resident;
    std::vector<Pulse> pulses(thread_count);
    const auto live = [&](std::size_t thread) {
        try {
            if (thread >= flooder_count) return come_and_go(soak, pulses[thread], devices, seed + thread);
            flood(soak, pulses[thread], resident.device(static_cast<int>(thread) % devices), seed + thread);
        } catch (...) {
            soak.is_over = true;
            throw;
        }
    };
    auto threads = std::async(std::launch::async, [&] { on_threads(thread_count, live); });
    const auto [early, late] = watch_memory(soak, time);
    soak.is_over = true;
    threads.wait();

    const auto longest_gap = std::ranges::max(pulses, {}, &Pulse::longest_gap).longest_gap();
    std::cout << std::fixed << std::setprecision(1) << soak.commands << " commands and " << soak.clients
              << " clients, from seed " << seed << "\nresident: " << in_megabytes(early.resident)
              << " MB early, " << in_megabytes(late.resident)
              << " MB late\nheap: " << in_megabytes(early.heap) << " MB early, " << in_megabytes(late.heap)
              << " MB late\nlongest without progress: " << longest_gap.count() << " s\n";
    REQUIRE_NOTHROW(threads.get());
    CHECK(longest_gap < starvation);
    CHECK(late.heap <= early.heap + heap_allowance);
    CHECK(late.resident <= early.resident + resident_allowance);

    REQUIRE(resident.close(starvation));
    for (int device = 0; device != devices; ++device) settle(device);
    CHECK(frees.total() == allocations.total());
}

}  // namespace
}  // namespace sluice::test
