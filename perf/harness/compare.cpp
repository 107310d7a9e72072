#include "harness/compare.hpp"

#include <array>
#include <stdexcept>
#include <string>
#include <thread>

#include "harness/clock.hpp"
#include "harness/process.hpp"

namespace sluice::perf {
namespace {

using namespace std::chrono_literals;

// Sluice builds its graphs during the first milliseconds of a pattern, and the GPU's clocks take longer to
// rise.
constexpr auto warm_up_time = 60ms;

// The worker is asleep within a millisecond of going idle.
constexpr auto rest_time = 2ms;
constexpr double asleep_share = 0.05;
constexpr auto rest_patience = 2s;

void let_worker_fall_asleep(const CpuClock& worker) {
    const auto deadline = Clock::now() + rest_patience;
    while (worker.share_during([] { std::this_thread::sleep_for(rest_time); }) > asleep_share) {
        if (Clock::now() > deadline) throw std::runtime_error("Sluice's worker stays awake between blocks");
    }
}

double run_block(const Contender& contender) {
    feed_watchdog();
    try {
        return contender.block();
    } catch (const std::exception& error) {
        throw std::runtime_error(std::string(name_of(contender.side)) + ": " + error.what());
    }
}

void warm_up(const Contender& contender) {
    const auto end = Clock::now() + warm_up_time;
    run_block(contender);
    while (Clock::now() < end) run_block(contender);
}

void add_rise(Counters& total, const Counters& before, const Counters& after) {
    for (const auto counter :
         {&Counters::direct, &Counters::by_waiters, &Counters::issued, &Counters::batches, &Counters::batched,
          &Counters::patched, &Counters::batched_copies, &Counters::chains, &Counters::chains_built,
          &Counters::stalls, &Counters::wake_ups}) {
        total.*counter += after.*counter - before.*counter;
    }
}

}  // namespace

const char* name_of(Side side) {
    constexpr std::array names{"plain", "sluice", "lock_and_bind", "worker_alone", "static_graph"};
    return names.at(static_cast<std::size_t>(side));
}

Comparison compare(Gpu& gpu, const std::vector<Contender>& contenders, int rounds) {
    for (const Contender& contender : contenders) warm_up(contender);

    const CpuClock worker = CpuClock::of_worker();
    Comparison comparison;
    for (int round = 0; round < rounds; ++round) {
        for (const Contender& contender : contenders) {
            Series& series = comparison[contender.side];
            const Counters before = gpu.device().counters();
            let_worker_fall_asleep(worker);
            series.worker_shares.push_back(
                worker.share_during([&] { series.figures.push_back(run_block(contender)); }));
            add_rise(series.counters, before, gpu.device().counters());
        }
    }
    return comparison;
}

}  // namespace sluice::perf
