// sluice-bench-plain WORK: the plain CUDA program that sluice-bench runs with and without the shim.
//
// It warms up and writes a line that says whether the shim is active. For each line that it then reads, it
// plays one block and writes the figure. A failure, a wrong result included, is written in place of either.
#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <string_view>

#include "harness/crew.hpp"
#include "harness/greeting.hpp"
#include "harness/statistics.hpp"
#include "lanes/references.hpp"

namespace sluice::perf {
namespace {

constexpr std::size_t burst = 32;

// The shim builds its graphs during the first milliseconds, and the GPU's clocks take longer to rise.
constexpr std::chrono::milliseconds warm_up_time(100);

enum class Figure : std::uint8_t { call_time, trip_time, rate };
enum class Streams : std::uint8_t { non_blocking, blocking, legacy };

struct PlainWork {
    std::string_view name;
    Figure figure;
    std::size_t launches;  ///< per thread and block
    std::size_t threads = 1;
    Streams streams = Streams::non_blocking;
    std::uint32_t kernel = tiny_kernel;
    std::size_t graph_length = 0;  ///< if not 0, the launches are those of a static graph
};

constexpr std::array<PlainWork, 8> works{{
    {"call_1", Figure::call_time, 128 * burst},
    {"flood_1", Figure::rate, 16'384},
    {"flood_1_legacy", Figure::rate, 16'384, 1, Streams::legacy},
    {"flood_1_graph", Figure::rate, 16'384, 1, Streams::non_blocking, tiny_kernel, static_graph_length},
    {"flood_8", Figure::rate, 8192, 8},
    {"flood_8_create", Figure::rate, 8192, 8, Streams::blocking},
    {"trip_1", Figure::trip_time, 1000},
    {"heavy", Figure::rate, 100, 1, Streams::non_blocking, spin_1ms_kernel},
}};

CudaStream make_stream(Streams streams) {
    if (streams == Streams::legacy) return nullptr;
    return make_cuda_stream(streams == Streams::blocking ? cudaStreamDefault : cudaStreamNonBlocking);
}

/// The median microseconds of a launch call, or of a launch and its wait.
double time_each(Lane& lane, Figure figure) {
    std::vector<std::uint64_t> samples(lane.steps().size(), 1);
    std::size_t made = 0;
    for (const Step& step : lane.steps()) {
        const std::uint64_t start = ticks();
        lane.launch(step);
        if (figure == Figure::trip_time) lane.wait();
        samples[made++] = ticks() - start;
        if (figure == Figure::call_time && made % burst == 0) lane.wait();
    }
    return microseconds(median(samples));
}

class Player {
public:
    explicit Player(const PlainWork& work) : work_(work), crew_(work.threads) {
        for (std::uint64_t member = 0; member < work.threads; ++member) {
            const Script part = [script = changing(work.kernel), member](std::uint64_t position) {
                return script((member << 32) + position);
            };
            lanes_.push_back(work.graph_length != 0
                                 ? std::make_unique<StaticGraphLane>(part, work.graph_length)
                                 : std::make_unique<PlainLane>(part, make_stream(work.streams)));
        }
    }

    double play_block() {
        crew_.run([&](std::size_t member) { lanes_[member]->prepare(work_.launches); });
        const double figure =
            work_.figure == Figure::rate ? rate() : time_each(*lanes_.front(), work_.figure);
        crew_.run([&](std::size_t member) { lanes_[member]->check(); });
        return figure;
    }

private:
    double rate() {
        const double elapsed = crew_.run([&](std::size_t member) { lanes_[member]->run(); });
        return static_cast<double>(work_.threads * work_.launches) / elapsed;
    }

    PlainWork work_;
    Crew crew_;
    std::vector<std::unique_ptr<PlainLane>> lanes_;
};

void serve(std::string_view name) {
    const auto* const work = std::ranges::find(works, name, &PlainWork::name);
    if (work == works.end()) throw std::runtime_error("this is run by sluice-bench, which names the work");
    Player player(*work);
    player.play_block();
    for (const auto end = Clock::now() + warm_up_time; Clock::now() < end;) player.play_block();
    std::cout << std::unitbuf << greeting() << '\n';
    for (std::string request; std::getline(std::cin, request);) std::cout << player.play_block() << '\n';
}

}  // namespace
}  // namespace sluice::perf

int main(int argc, char** argv) {
    try {
        sluice::perf::serve(argc == 2 ? argv[1] : "");
        return 0;
    } catch (const std::exception& error) {
        std::cout << error.what() << '\n';
        return 1;
    }
}
