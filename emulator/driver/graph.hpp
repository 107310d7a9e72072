#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "invocation.hpp"

namespace sluice::host {

// What a node does. Shared by a graph, its executables and their launches in flight; a patch replaces one and
// changes none.
class Step {
public:
    explicit Step(Invocation invocation) : invocation_(std::move(invocation)) {}
    // A copy, a fill or a host function, captured in this context.
    Step(const Context& context, std::function<bool()> action)
        : context_(&context), action_(std::move(action)) {}

    [[nodiscard]] bool is_launch() const { return invocation_.has_value(); }
    [[nodiscard]] std::size_t argument_bytes() const { return invocation_->argument_bytes(); }
    void require_runnable_in(const Context& context) const;

    // Runs without the lock. Returns false for a fault.
    [[nodiscard]] bool run() const;

private:
    std::optional<Invocation> invocation_;
    const Context* context_ = nullptr;
    std::function<bool()> action_;
};

using Steps = std::vector<std::shared_ptr<const Step>>;
using NodeIndices = std::vector<std::size_t>;

struct Node : Resource {
    using Handle = CUgraphNode;

    Node(CUgraph parent, std::size_t position) : Resource(nullptr), graph(parent), index(position) {}

    CUgraph graph;
    std::size_t index;
};

struct Graph : Resource {
    using Handle = CUgraph;

    Graph() : Resource(nullptr) {}

    // Returns the new node's index.
    std::size_t add_node(Step step, NodeIndices after);

    // Of the nodes that are ready, the latest runs first, so that a forgotten edge changes the result.
    [[nodiscard]] NodeIndices run_order() const;

    CUgraph handle = nullptr;

    // All by node index.
    std::vector<CUgraphNode> nodes;
    Steps steps;
    std::vector<NodeIndices> dependencies;
};

std::shared_ptr<Graph> create_graph();
void destroy_graph(const Graph& graph);

}  // namespace sluice::host
