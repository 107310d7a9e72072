#include "ir/plan.hpp"

#include <array>
#include <cstring>
#include <functional>

#include "catch.hpp"
#include "ir/evidence.hpp"

namespace sluice::ir {
namespace {

std::array<Kernel, 32> kernels;

Launch launch_of(std::size_t kernel, std::uint64_t argument) {
    kernels.at(kernel).argument_bytes = sizeof argument;
    Launch launch;
    launch.kernel = &kernels.at(kernel);
    std::memcpy(launch.inline_arguments.data(), &argument, sizeof argument);
    return launch;
}

using Script = std::function<Launch(std::size_t position)>;

Launch changing(std::size_t position) { return launch_of(0, position); }
Launch cycle_of_23(std::size_t position) { return launch_of(position % 23, 0); }
Launch scattered(std::size_t position) {
    return launch_of((position * position * 0x9e3779b97f4a7c15) >> 59U, position);
}

// Plans a script as a worker would, with graphs that are built at once and take no driver.
class Stream {
public:
    explicit Stream(Script script) : script_(std::move(script)) {}

    void add_graph(std::size_t length, std::size_t from = 0) {
        auto& graph = graphs.emplace_back();
        for (std::size_t index = 0; index < length; ++index) graph.emplace_back(script_(from + index));
    }

    Plan plan_next(std::size_t backlog, Plan (*planner)(Run, std::span<const GraphNodes>) = plan) const {
        std::vector<Launch> launches(backlog);
        std::vector<const Launch*> run(backlog);
        for (std::size_t index = 0; index < backlog; ++index) {
            run[index] = &(launches[index] = script_(position + index));
        }
        return planner(run, std::vector<GraphNodes>(graphs.begin(), graphs.end()));
    }

    // Returns how many launches went direct or changed a node's kernel.
    std::size_t issue(std::size_t count) {
        std::size_t expensive = 0;
        for (const std::size_t end = position + count; position < end;) {
            const Plan next = plan_next(max_run_length);
            for (const Candidate& candidate : next.candidates) {
                if (evidence_.add(candidate)) add_graph(candidate.length, position);
            }
            if (!next.graph) {
                ++position;
                ++expensive;
                continue;
            }
            for (Node& node : graphs[*next.graph]) {
                const Launch launch = script_(position++);
                expensive += node.change_to(launch) == Change::kernel_or_shape ? 1U : 0U;
                node.assign(launch);
            }
        }
        return expensive;
    }

    std::vector<std::vector<Node>> graphs;
    std::size_t position = 0;

private:
    Script script_;
    Evidence evidence_;
};

TEST_CASE("a lone launch goes direct, and candidates for nothing") {
    Stream stream(changing);
    stream.add_graph(2);
    const Plan next = stream.plan_next(1);
    CHECK_FALSE(next.graph);
    CHECK(next.candidates[0].saving == 0);
    CHECK(next.candidates[1].saving == 0);
}

TEST_CASE("the longest graph that the backlog fills is chosen, and never a longer one") {
    Stream stream(changing);
    for (const std::size_t length : {8U, 64U, 30U}) stream.add_graph(length, 1000);
    CHECK_FALSE(stream.plan_next(7).graph);
    CHECK(stream.plan_next(29).graph == 0);
    CHECK(stream.plan_next(63).graph == 2);
    CHECK(stream.plan_next(200).graph == 1);
    CHECK(stream.plan_next(200).is_ideal);
    CHECK_FALSE(stream.plan_next(63).is_ideal);
}

TEST_CASE("a graph that already matches is chosen over one that needs patching") {
    Stream stream(scattered);
    stream.add_graph(64, 500);
    stream.add_graph(32, 0);
    CHECK(stream.plan_next(64).graph == 1);
}

TEST_CASE("a flood takes over a long graph of other kernels, rather than have a second one built") {
    Stream stream(
        [](std::size_t position) { return position < 64 ? scattered(position) : changing(position); });
    stream.add_graph(64, 0);
    stream.add_graph(8, 64);
    stream.position = 64;
    CHECK(stream.issue(20000) <= 64);
    CHECK(stream.graphs.size() == 2);
}

TEST_CASE("each of a loop's short runs soon gets a graph of its own") {
    Stream stream([](std::size_t position) { return launch_of(position / 10, position); });
    Evidence evidence;
    std::size_t direct = 0;
    for (std::size_t round = 0; round != 40; ++round) {
        direct = 0;
        for (std::size_t run = 0; run != 32; ++run) {
            stream.position = 10 * run;
            const Plan next = stream.plan_next(1 + run % 3, plan_whole);
            direct += next.graph ? 0U : 1U;
            if (evidence.add(next.candidates[0]))
                stream.add_graph(next.candidates[0].length, stream.position);
        }
    }
    CHECK(direct == 0);
    CHECK(stream.graphs.size() == 32);
}

TEST_CASE("no node is patched to larger arguments than it was built for") {
    const std::array<std::byte, 1024> arguments{};
    Kernel wide;
    wide.argument_bytes = arguments.size();
    Launch large;
    large.kernel = &wide;
    large.outside_arguments = arguments.data();
    const Launch small = changing(0);
    CHECK(Node(small).change_to(large) == Change::impossible);

    const std::array<const Launch*, 2> run{&small, &large};
    std::vector<Node> nodes = nodes_for(plan_forced(run, {}).candidates[0], run);
    for (Node& node : nodes) {
        node.assign(small);
        CHECK(node.change_to(large) == Change::kernel_or_shape);
    }
}

TEST_CASE("runs that no one graph could serve do not pool their evidence") {
    const auto key_for = [](std::uint32_t grid, std::uint16_t mode) {
        const Stream stream([=](std::size_t position) {
            Launch launch = changing(position);
            launch.shape = {.grid_x = grid, .mode = mode};
            return launch;
        });
        return stream.plan_next(32).candidates[0].key;
    };
    const std::uint16_t cluster = Shape::mode_of({2, 1, 1}, false);
    CHECK(key_for(2, 0) == key_for(4, 0));
    CHECK(key_for(2, cluster) != key_for(4, cluster));
}

TEST_CASE("no node is patched into or out of a cluster") {
    Stream stream([](std::size_t position) {
        Launch launch = changing(position);
        launch.shape.mode = position < 8 ? Shape::mode_of({2, 1, 1}, false) : 0;
        return launch;
    });
    stream.add_graph(8);
    CHECK(stream.plan_next(8).graph == 0);
    stream.position = 8;
    CHECK_FALSE(stream.plan_next(8).graph);
    CHECK_FALSE(stream.plan_next(8, plan_forced).graph);
}

TEST_CASE("a forced plan takes the whole run, or candidates for it beyond any price") {
    Stream stream(changing);
    stream.add_graph(4);
    CHECK(stream.plan_next(4, plan_forced).graph == 0);
    const Plan next = stream.plan_next(5, plan_forced);
    CHECK_FALSE(next.graph);
    CHECK(next.candidates[0].length == 5);
    CHECK(Evidence().add(next.candidates[0]));
}

TEST_CASE("the period is found among kernels and shapes, whatever the arguments") {
    const std::size_t length = GENERATE(1U, 2U, 7U, 23U);
    std::vector<Launch> launches(100);
    std::vector<const Launch*> run(launches.size());
    for (std::size_t index = 0; index < run.size(); ++index) {
        run[index] = &(launches[index] = launch_of(index % length, index));
    }
    CHECK(period(run) == length);
    launches.back().shape.block_y = 2;
    CHECK(period(run) == run.size());
}

TEST_CASE("a loop settles on a graph of whole periods, and lines up again after a slip") {
    Stream stream(cycle_of_23);
    stream.issue(2000);
    REQUIRE(stream.graphs.size() == 1);
    CHECK(stream.graphs[0].size() == 46);
    CHECK(stream.issue(5000) == 0);
    stream.position += 5;
    CHECK(stream.issue(5000) == 23 - 5);
}

TEST_CASE("a loop longer than the usual graph gets a graph of one period") {
    Stream stream([](std::size_t position) { return scattered(position % 100); });
    stream.issue(3000);
    CHECK(stream.issue(3000) == 0);
}

TEST_CASE("the ends of long runs candidate for a few shared lengths, and a burst for its own") {
    const Stream stream(changing);
    CHECK(stream.plan_next(63).candidates[0].length == 32);
    CHECK(stream.plan_next(33).candidates[0].length == 32);
    CHECK(stream.plan_next(31).candidates[0].length == 31);
}

TEST_CASE("launches with no pattern get one graph, not one for every run") {
    Stream stream(scattered);
    stream.issue(20000);
    REQUIRE(stream.graphs.size() == 1);
    CHECK(stream.graphs[0].size() == usual_graph_length);
}

TEST_CASE("a flood may candidate for a graph of twice the length, and then uses it") {
    Stream stream(GENERATE(Script(changing), Script(cycle_of_23)));
    stream.issue(3000);
    const auto wishing = [](Run run, std::span<const GraphNodes> graphs) {
        const Plan usual = plan(run, graphs);
        return Plan{usual.graph, {longer_candidate(usual, run, graphs)}};
    };
    const Plan before = stream.plan_next(max_run_length, wishing);
    REQUIRE(before.graph);
    const std::size_t longer = 2 * stream.graphs[before.graph.value_or(0)].size();
    CHECK(before.candidates[0].length == longer);
    CHECK(stream.plan_next(longer - 1, wishing).candidates[0].length == 0);

    // The longest graph comes first.
    stream.add_graph(longer, stream.position);
    std::swap(stream.graphs.front(), stream.graphs.back());
    const Plan after = stream.plan_next(max_run_length, wishing);
    CHECK(after.graph == 0);
    CHECK(after.candidates[0].length == 0);
}

TEST_CASE("a graph is built once it would have paid for itself, unless that took too long") {
    const Candidate candidate{10, 10, (cost::build_graph + 10 * cost::build_node) / 2};
    Evidence evidence;
    CHECK_FALSE(evidence.add(candidate));
    CHECK(evidence.add(candidate));
    CHECK_FALSE(evidence.add(candidate));
    evidence.age(1'000'000);
    CHECK_FALSE(evidence.add(candidate));
}

TEST_CASE("a node keeps its own copy of outside arguments, and sees a change in their last byte") {
    Kernel kernel;
    kernel.argument_bytes = 300;
    std::array<std::byte, 300> bytes{};
    Launch launch;
    launch.kernel = &kernel;
    launch.outside_arguments = bytes.data();
    Node node(launch);
    CHECK(node.change_to(launch) == Change::none);
    bytes.back() = std::byte{1};
    CHECK(node.change_to(launch) == Change::arguments);
    CHECK(node.launch().arguments().back() == std::byte{0});
    launch.shape.shared_bytes = 4;
    CHECK(node.change_to(launch) == Change::kernel_or_shape);
}

}  // namespace
}  // namespace sluice::ir
