#include <cstdlib>
#include <deque>

#include "harness/statistics.hpp"
#include "rows/measurements.hpp"

namespace sluice::perf {
namespace {

using namespace std::chrono_literals;

using Samples = std::vector<std::uint64_t>;

constexpr auto sparse_period = 1ms;
constexpr std::size_t sparse_launches = 150;
constexpr double most_worker_share = 0.25;

// Large enough to have a mapping of its own, which cudaFree must really give up.
constexpr std::size_t stall_words = std::size_t{8} << 20;

// Lets the caller settle into its rhythm first. Its block still outlasts the 100 ms kernel.
constexpr auto stall_delay = 20ms;

enum class Timed : std::uint8_t { call, trip };

struct Rhythm {
    Timed timed;
    std::size_t burst = 1;
    bool sparse = false;  ///< bursts start a period apart, and calls are not waited for
    bool busy = false;    ///< the thread keeps its core between them
};

void pause_until(Clock::time_point due, bool busy) {
    if (!busy) return std::this_thread::sleep_until(due);
    while (Clock::now() < due) {
    }
}

/// Plays the lane's steps, filling `samples` with the ticks of each call or of each trip.
void sample(Lane& lane, const Rhythm& rhythm, std::uint64_t* samples) {
    auto due = Clock::now();
    for (auto rest = lane.steps(); !rest.empty(); rest = rest.subspan(rhythm.burst)) {
        if (rhythm.sparse) pause_until(due += sparse_period, rhythm.busy);
        const auto steps = rest.first(rhythm.burst);
        if (rhythm.timed == Timed::trip) {
            const std::uint64_t start = ticks();
            for (const Step& step : steps) lane.launch(step);
            lane.wait();
            *samples++ = ticks() - start;
            continue;
        }
        for (const Step& step : steps) {
            const std::uint64_t start = ticks();
            lane.launch(step);
            *samples++ = ticks() - start;
        }
        if (!rhythm.sparse) lane.wait();
    }
    lane.wait();
}

Samples sample_team(Team& team, const Rhythm& rhythm) {
    const std::size_t each = team.launches() / (rhythm.timed == Timed::trip ? rhythm.burst : 1);
    Samples samples(team.size() * each, 1);  // writing them now keeps page faults out of the timed calls
    team.play([&](Lane& lane, std::size_t member) { sample(lane, rhythm, &samples[member * each]); });
    return samples;
}

/// Plays a block, and returns a quantile of all the team's samples in microseconds.
double sample_block(Team& team, const Rhythm& rhythm, double fraction) {
    return microseconds(quantile(sample_team(team, rhythm), fraction));
}

std::vector<double> distribution_of(const std::deque<Samples>& blocks) {
    Samples all;
    for (const Samples& block : blocks) all.insert(all.end(), block.begin(), block.end());
    std::vector<double> times(quantile_fractions.size());
    std::ranges::transform(quantile_fractions, times.begin(),
                           [&](double fraction) { return microseconds(quantile(all, fraction)); });
    return times;
}

Result measure(Gpu& gpu, const Work& work, const Rhythm& rhythm, double fraction) {
    const auto block = [&](Team& team, Side) { return sample_block(team, rhythm, fraction); };
    return summarise(compare_teams(gpu, work, rhythm.sparse ? few_rounds : usual_rounds, block),
                     microseconds_unit);
}

/// Keeps the worker spinning while it lives.
class LatencyMode {
public:
    LatencyMode() { configure("wake", "latency"); }
    LatencyMode(const LatencyMode&) = delete;
    LatencyMode& operator=(const LatencyMode&) = delete;
    ~LatencyMode() {
        const char* const chosen =
            std::getenv("SLUICE_WAKE");  // NOLINT(concurrency-mt-unsafe): never set here
        sluice_configure("wake", chosen != nullptr ? chosen : "balanced", nullptr);
    }
};

/// Returns the milliseconds that cudaFree took.
double free_beside_long_kernel(PlainLane& lane, DeviceWords memory) {
    lane.prepare(1);
    std::this_thread::sleep_for(stall_delay);
    lane.launch(lane.steps().front());
    const auto start = Clock::now();
    require(cudaFree(memory.release()), "cudaFree");
    const double elapsed = seconds(Clock::now() - start);
    lane.check();
    return elapsed * 1e3;
}

}  // namespace

Result measure_calls(Gpu& gpu, const Work& work, std::size_t burst, double fraction) {
    // Warm-up comes first, so a side's last blocks are the measured ones.
    std::map<Side, std::deque<Samples>> last_blocks;
    const auto block = [&](Team& team, Side side) {
        std::deque<Samples>& kept = last_blocks[side];
        if (std::ssize(kept) == usual_rounds) kept.pop_front();
        kept.push_back(sample_team(team, {.timed = Timed::call, .burst = burst}));
        return microseconds(quantile(kept.back(), fraction));
    };
    Result result = summarise(compare_teams(gpu, work, usual_rounds, block), microseconds_unit);
    for (const auto& [side, blocks] : last_blocks) result.quantiles[side] = distribution_of(blocks);
    return result;
}

Result measure_trips(Gpu& gpu, const Work& work, std::size_t burst) {
    return measure(gpu, work, {.timed = Timed::trip, .burst = burst}, 0.5);
}

Result measure_sparse_calls(Gpu& gpu) {
    return measure(gpu, {.launches = sparse_launches}, {.timed = Timed::call, .sparse = true}, 0.5);
}

Result measure_sparse_trips(Gpu& gpu) {
    Result result = measure(gpu, {.launches = sparse_launches}, {.timed = Timed::trip, .sparse = true}, 0.5);
    result.require("cpu<25%", result.counters.at("worker_share") < most_worker_share);
    return result;
}

Result measure_sparse_trips_of_busy_thread(Gpu& gpu) {
    return measure(gpu, {.launches = sparse_launches}, {.timed = Timed::trip, .sparse = true, .busy = true},
                   0.5);
}

Result measure_sparse_trips_in_latency_mode(Gpu& gpu) {
    const auto block = [](Team& team, Side side) {
        std::optional<LatencyMode> mode;
        if (side == Side::sluice) mode.emplace();
        return sample_block(team, {.timed = Timed::trip, .sparse = true}, 0.5);
    };
    return summarise(compare_teams(gpu, {.launches = sparse_launches}, few_rounds, block), microseconds_unit);
}

Result measure_stall(Gpu& gpu) {
    Crew pair(2);
    PlainLane other(changing(spin_100ms_kernel));
    std::map<Side, std::vector<double>> frees;
    const auto block = [&](Team& team, Side side) {
        DeviceWords memory = make_device_words(stall_words);
        double worst = 0;
        pair.run([&](std::size_t member) {
            if (member == 0) {
                worst = sample_block(team, {.timed = Timed::call, .sparse = true}, 1);
            } else {
                frees[side].push_back(free_beside_long_kernel(other, std::move(memory)));
            }
        });
        return worst;
    };
    Result result =
        summarise(compare_teams(gpu, {.launches = sparse_launches}, few_rounds, block), microseconds_unit);
    for (const auto& [side, times] : frees)
        result.notes[std::string("free_ms_") + name_of(side)] = median(times);
    return result;
}

}  // namespace sluice::perf
