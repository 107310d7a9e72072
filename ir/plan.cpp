#include "ir/plan.hpp"

#include <algorithm>
#include <bit>

namespace sluice::ir {
namespace {

/// Larger arguments make a patched graph take many entries of the hardware queue.
constexpr std::uint32_t max_node_argument_bytes = 4096;

struct Choice {
    std::optional<std::size_t> graph;
    std::int64_t length = 1;
    std::int64_t patching = 0;
    bool reshapes = false;

    [[nodiscard]] std::int64_t total() const {
        return graph ? cost::graph_launch + patching : cost::direct_launch;
    }
    [[nodiscard]] bool beats(const Choice& other) const {
        return total() * other.length < other.total() * length;
    }
};

bool same_step(const Launch& left, const Launch& right) {
    return left.kernel == right.kernel && left.shape == right.shape;
}

/// The cheapest way per launch to start the run, among graphs whose length is a multiple of `step`.
Choice cheapest(Run run, std::span<const GraphNodes> graphs, std::size_t step) {
    Choice best;
    for (std::size_t index = 0; index < graphs.size(); ++index) {
        const GraphNodes nodes = graphs[index];
        if (nodes.size() > run.size() || nodes.size() % step != 0) continue;
        Choice choice{index, static_cast<std::int64_t>(nodes.size())};
        for (std::size_t position = 0; position < nodes.size() && choice.beats(best); ++position) {
            const Change change = nodes[position].change_to(*run[position]);
            if (change == Change::impossible) choice.patching = INT32_MAX;
            if (change == Change::arguments) choice.patching += cost::patch_arguments;
            if (change == Change::kernel_or_shape) {
                choice.patching += cost::patch_kernel_or_shape;
                choice.reshapes = true;
            }
        }
        if (choice.beats(best)) best = choice;
        // Nothing can be much better than a long graph with no kernel or shape to change.
        if (!best.reshapes && static_cast<std::size_t>(best.length) >= usual_graph_length) break;
    }
    return best;
}

std::uint64_t signature(Run run) {
    std::uint64_t hash = run.size();
    const auto mix = [&hash](std::uint64_t value) {
        hash = (hash ^ value) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29U;
    };
    for (const Launch* launch : run) {
        mix(reinterpret_cast<std::uintptr_t>(launch->kernel));
        for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 3>>(launch->shape)) mix(word);
    }
    return hash;
}

/// Runs of one length pool their evidence, if one graph could serve them all.
std::uint64_t key_of(Run run) { return are_interchangeable(run) ? run.size() : signature(run); }

/// What `length` launches cost if `choice` is repeated and the remainder goes the cheaper way.
std::int64_t projected(const Choice& choice, std::int64_t length) {
    const std::int64_t remainder = length % choice.length;
    return length / choice.length * choice.total() +
           std::min(remainder * cost::direct_launch,
                    cost::graph_launch + remainder * choice.patching / choice.length);
}

/// A candidate for a graph whose nodes would cost `patching` each.
Candidate candidate_for(std::size_t length, std::uint64_t key, const Choice& instead, std::int64_t patching) {
    const auto nodes = static_cast<std::int64_t>(length);
    return {length, key, projected(instead, nodes) - cost::graph_launch - nodes * patching};
}

/// After how few launches a loop is in line with one of the graphs of that length; 0 if not within a period.
std::size_t launches_until_in_line(Run run, std::span<const GraphNodes> graphs, std::size_t length,
                                   std::size_t step) {
    for (std::size_t offset = 1; offset < step; ++offset) {
        for (const GraphNodes nodes : graphs) {
            std::size_t fitting = 0;
            while (fitting < nodes.size() &&
                   nodes[fitting].change_to(*run[(offset + fitting) % step]) <= Change::arguments) {
                ++fitting;
            }
            if (nodes.size() == length && fitting == length) return offset;
        }
    }
    return 0;
}

/// The first graph that is as long as the run, and needs no greater change.
std::optional<std::size_t> find_fitting(Run run, std::span<const GraphNodes> graphs, Change most) {
    const auto found = std::ranges::find_if(graphs, [&](GraphNodes nodes) {
        return std::ranges::equal(nodes, run, [&](const Node& node, const Launch* launch) {
            return node.change_to(*launch) <= most;
        });
    });
    if (found == graphs.end()) return std::nullopt;
    return static_cast<std::size_t>(found - graphs.begin());
}

/// Long runs end anywhere, so their ends share a few lengths. A short run is usually a whole burst.
std::size_t shared_length(std::size_t length) {
    return length > usual_graph_length / 2 ? std::bit_floor(length) : length;
}

}  // namespace

bool fits_a_graph(const Launch& launch) {
    return !launch.shape.is_cooperative() && launch.kernel->may_join_graphs &&
           launch.kernel->argument_bytes <= max_node_argument_bytes;
}

bool are_interchangeable(Run run) {
    return !run[0]->shape.has_attributes() && std::ranges::all_of(run, [&](const Launch* launch) {
        return launch->shape.mode == run[0]->shape.mode;
    });
}

std::size_t period(Run run) {
    run = run.first(std::min(run.size(), max_run_length));
    if (run.empty()) return 0;
    // border[i]: the longest proper prefix of the first i + 1 launches that is also their suffix.
    std::array<std::uint16_t, max_run_length> border{};
    for (std::size_t index = 1; index < run.size(); ++index) {
        std::size_t length = border[index - 1];
        while (length > 0 && !same_step(*run[index], *run[length])) length = border[length - 1];
        border[index] = static_cast<std::uint16_t>(length + (same_step(*run[index], *run[length]) ? 1 : 0));
    }
    return run.size() - border[run.size() - 1];
}

std::vector<Node> nodes_for(const Candidate& candidate, Run run) {
    run = run.first(candidate.length);

    const Launch* const largest =
        std::ranges::max(run, {}, [](const Launch* launch) { return Node::room_for(*launch); });
    std::vector<Node> nodes;
    nodes.reserve(run.size());
    for (const Launch* launch : run)
        nodes.emplace_back(
            candidate.is_generic && Node::room_for(*launch) < Node::room_for(*largest) ? *largest : *launch);
    return nodes;
}

Plan plan_whole(Run run, std::span<const GraphNodes> graphs) {
    constexpr std::int64_t occurrences_per_build = 4;
    if (const auto graph = find_fitting(run, graphs, Change::arguments)) return {graph, {}};
    return {
        std::nullopt,
        {Candidate{run.size(), signature(run), cost::build(run.size()) / occurrences_per_build + 1, true}}};
}

Plan plan(Run run, std::span<const GraphNodes> graphs) {
    if (run.size() < 2) return {};
    const std::size_t longest = std::min(run.size(), usual_graph_length);
    Choice choice = cheapest(run, graphs, 1);
    if (choice.graph && !choice.reshapes && static_cast<std::size_t>(choice.length) >= longest) {
        return {choice.graph, {}, true};
    }

    const std::size_t step = period(run);
    const bool loops = step > 1 && 2 * step <= run.size();
    const std::size_t whole_periods = std::max(step, longest - longest % step);
    const bool floods = step == 1 && run.size() >= 2 * usual_graph_length;
    if (loops || floods) {
        // A graph of whole periods still lines up the next time, so it is worth patching into line once.
        const Choice whole = cheapest(run, graphs, floods ? usual_graph_length : step);
        const std::size_t length = whole.graph ? static_cast<std::size_t>(whole.length) : whole_periods;
        // A node that has been given another kernel runs 0.17 microseconds slower for good, so a loop
        // goes direct until it is in line. If it often starts here, it gets a graph that does too.
        if (loops && (!whole.graph || whole.reshapes) &&
            launches_until_in_line(run, graphs, length, step) > 0)
            return {std::nullopt, {Candidate{length, signature(run.first(length)), cost::direct_launch}}};
        if (whole.graph && length >= whole_periods) return {whole.graph, {}};
        if (whole.graph) choice = whole;
    }

    const std::int64_t matched =
        choice.graph && !choice.reshapes ? choice.patching / choice.length : cost::patch_arguments;
    if (loops || step == 1) {
        const std::size_t length = loops ? whole_periods : shared_length(longest);
        if (static_cast<std::size_t>(choice.length) == length && !choice.reshapes) return {choice.graph, {}};
        return {choice.graph, {candidate_for(length, key_of(run.first(length)), choice, matched)}};
    }
    const std::size_t length = shared_length(longest);
    Candidate generic = candidate_for(length, length, choice, cost::patch_kernel_or_shape);
    generic.is_generic = true;
    return {choice.graph,
            {are_interchangeable(run.first(length)) ? generic : Candidate{},
             candidate_for(longest, signature(run.first(longest)), choice, matched)}};
}

Candidate longer_candidate(const Plan& plan, Run run, std::span<const GraphNodes> graphs) {
    if (!plan.graph) return {};
    const std::size_t length = 2 * graphs[*plan.graph].size();
    if (length > std::min(run.size(), max_graph_length)) return {};
    // The GPU saves a launch too.
    return {length, key_of(run.first(length)), 2 * cost::graph_launch, false,
            are_interchangeable(run.first(length)) && 2 * period(run) > run.size()};
}

Plan plan_forced(Run run, std::span<const GraphNodes> graphs) {
    const std::size_t wanted = std::min(run.size(), max_graph_length);
    if (const auto graph = find_fitting(run.first(wanted), graphs, Change::kernel_or_shape))
        return {graph, {}};
    return {std::nullopt,
            {Candidate{wanted, wanted, INT32_MAX, false, are_interchangeable(run.first(wanted))}}};
}

}  // namespace sluice::ir
