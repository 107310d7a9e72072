// Batch planning: which graph, if any, issues the next launches most cheaply. Pure functions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/node.hpp"

namespace sluice::ir {

/// Consecutive launches of one stream that fit a graph.
using Run = std::span<const Launch* const>;
using GraphNodes = std::span<const Node>;

/// Longer graphs are only 1% faster, and each node holds 8 KB of the driver's memory.
inline constexpr std::size_t usual_graph_length = 64;
/// For a loop whose one period is longer than that, and for a flood that has the worker to itself.
inline constexpr std::size_t max_graph_length = 128;
/// Enough to see two periods of any loop that fits a graph.
inline constexpr std::size_t max_run_length = 2 * max_graph_length;

/// Nanoseconds, measured on H100 and H200 cards. Only their proportions matter.
namespace cost {
inline constexpr std::int64_t direct_launch = 3600;
inline constexpr std::int64_t graph_launch = 4500;
inline constexpr std::int64_t patch_arguments = 400;
inline constexpr std::int64_t patch_kernel_or_shape = 2000;
inline constexpr std::int64_t build_graph = 50000;
inline constexpr std::int64_t build_node = 7000;
constexpr std::int64_t build(std::size_t length) {
    return build_graph + build_node * static_cast<std::int64_t>(length);
}
}  // namespace cost

/// A graph that does not exist, and the time that it would have saved on this run.
struct Candidate {
    std::size_t length = 0;
    std::uint64_t key = 0;
    std::int64_t saving = 0;
    /// Set for a graph that serves one short run, and takes no work from any other.
    bool is_whole = false;
    /// Set for one that is to be patched into other runs, so that each node needs room for the run's largest
    /// arguments.
    bool is_generic = false;
};

struct Plan {
    /// Index of the graph to patch and launch. Without one, the first launch goes direct.
    std::optional<std::size_t> graph;
    /// For a graph of the right length, and for one that also has the run's kernels and shapes.
    std::array<Candidate, 2> candidates;
    /// Whether the graph is as long as is wanted, and already has its kernels and shapes.
    bool is_ideal = false;
};

bool fits_a_graph(const Launch& launch);

/// Whether a node that was built for one of the launches could be patched into any other, given the room.
bool are_interchangeable(Run run);

/// The least number of launches after which kernels and shapes repeat; the run's length if they do not.
std::size_t period(Run run);

/// The launches to build a candidate of.
std::vector<Node> nodes_for(const Candidate& candidate, Run run);

Plan plan(Run run, std::span<const GraphNodes> graphs);

/// For a short run, even of one launch, that its thread ends by waiting: a graph of just those kernels and
/// shapes, or a candidate for one.
Plan plan_whole(Run run, std::span<const GraphNodes> graphs);

/// For a stream that can afford the nodes: a graph twice as long as the planned one, if that fits.
Candidate longer_candidate(const Plan& plan, Run run, std::span<const GraphNodes> graphs);

/// Chooses a graph as long as the run allows, whatever it costs, or else candidates for one beyond any price.
Plan plan_forced(Run run, std::span<const GraphNodes> graphs);

}  // namespace sluice::ir
