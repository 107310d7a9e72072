#include "harness/pair.hpp"
#include "rows/measurements.hpp"

namespace sluice::perf {
namespace {

// Each is thousands of launches, or at least 15 ms; the shim builds its graphs within a few hundred.
constexpr int program_warm_ups = 3;

std::vector<std::string> plain_command(const std::string& work) {
    return {installed("bin/sluice-bench-plain"), work};
}

/// In a process of its own, like the shim's side: a graph runs slower in one that has used other streams.
std::vector<double> lone_graph_rates() {
    const Child child(plain_command("flood_1_graph"), "");
    expect_greeting(child.read_line(), "plain");
    std::vector<double> rates(few_rounds);
    for (double& rate : rates) rate = play_block(child);
    return rates;
}

}  // namespace

Result measure_shim(const std::string& work, Unit unit) {
    const Pair pair(plain_command(work));
    pair.await_greetings();
    // The two warmed up at once, taking turns on the GPU, so each first gets a block by itself.
    return pair.compare(unit, 1);
}

Result measure_shim_flood(const std::string& work) {
    Result result = measure_shim(work, launch_rate_unit);
    static const std::vector<double> graph_rates = lone_graph_rates();
    result.blocks[Side::static_graph] = graph_rates;
    return result;
}

Result measure_use(const std::string& id, int warm_ups, int blocks) {
    return Pair::compare_many({installed("bin/sluice-bench-programs")}, id, iteration_rate_unit, warm_ups,
                              blocks);
}

Result measure_program(std::optional<Pair>& pair, const std::string& problem, Unit unit) {
    if (!pair) pair.emplace(std::vector{installed("bin/sluice-bench-programs")});
    pair->tell(problem);
    pair->await_greetings();
    return pair->compare(unit, program_warm_ups);
}

}  // namespace sluice::perf
