#include <deque>

#include "harness/statistics.hpp"
#include "rows/measurements.hpp"

namespace sluice::perf {
namespace {

constexpr int idle_stream_count = 1000;
constexpr int busy_stream_count = 32;

// Closing does not wait, and the clean-up must not slow the block that the idle streams are compared with.
constexpr std::chrono::milliseconds closing_time(100);

double launch_rate(Team& team) {
    const double elapsed = team.play([](Lane& lane, std::size_t) { lane.run(); });
    return static_cast<double>(team.size() * team.launches()) / elapsed;
}

/// The microseconds for four launches on each lane.
double round_robin(auto& lanes) {
    constexpr std::size_t launches = 4;
    for (Lane& lane : lanes) lane.prepare(launches);
    const auto start = Clock::now();
    for (std::size_t index = 0; index != launches; ++index) {
        for (Lane& lane : lanes) lane.launch(lane.steps()[index]);
    }
    for (Lane& lane : lanes) lane.wait();
    const double elapsed = seconds(Clock::now() - start);
    for (Lane& lane : lanes) lane.check();
    return elapsed * 1e6;
}

}  // namespace

Result measure_throughput(Gpu& gpu, const Work& work, int rounds) {
    return summarise(compare_teams(gpu, work, rounds, [](Team& team, Side) { return launch_rate(team); }),
                     launch_rate_unit);
}

Result measure_overlapping(Gpu& gpu, const Work& work) {
    Result result = measure_throughput(gpu, work);
    result.require("110% of the static graph", result.ratio_for({1, Side::static_graph}) >= 1.1);
    return result;
}

Result measure_many_streams(Gpu& gpu) {
    std::deque<PlainLane> plain;
    std::deque<SluiceLane> queued;
    for (int made = 0; made != busy_stream_count; ++made) {
        plain.emplace_back(changing(spin_1ms_kernel));
        queued.emplace_back(changing(spin_1ms_kernel), gpu.device());
    }
    const std::vector<Contender> contenders{{Side::plain, [&] { return round_robin(plain); }},
                                            {Side::sluice, [&] { return round_robin(queued); }}};
    return summarise(compare(gpu, contenders, usual_rounds), microseconds_unit);
}

Result measure_idle_streams(Gpu& gpu, const Work& work) {
    Crew crew(work.threads);
    Team team(gpu, crew, Side::sluice, work);
    const auto beside = [&](int count) {
        std::deque<SluiceLane> idle;
        for (int made = 0; made < count; ++made) idle.emplace_back(changing(), gpu.device()).exercise(1);
        launch_rate(team);  // opening them has pushed the busy stream out of the caches
        const double rate = launch_rate(team);
        idle.clear();
        if (count != 0) std::this_thread::sleep_for(closing_time);
        return rate;
    };
    const std::vector<Contender> contenders{{Side::plain, [&] { return beside(0); }},
                                            {Side::sluice, [&] { return beside(idle_stream_count); }}};
    Result result = summarise(compare(gpu, contenders, few_rounds), launch_rate_unit);

    // The baseline here is not plain CUDA, and the counters are mostly those of opening the streams.
    result.notes["without_idle_streams"] = median(result.blocks.at(Side::plain));
    result.blocks.erase(Side::plain);
    result.counters.clear();
    return result;
}

}  // namespace sluice::perf
