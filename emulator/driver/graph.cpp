#include "graph.hpp"

namespace sluice::host {

void Step::require_runnable_in(const Context& context) const {
    if (invocation_) return invocation_->require_runnable_in(context);
    require(context_ == &context, CUDA_ERROR_INVALID_HANDLE);
}

bool Step::run() const { return invocation_ ? invocation_->run() : !context_->faulted && action_(); }

std::size_t Graph::add_node(Step step, NodeIndices after) {
    const std::size_t index = nodes.size();
    steps.push_back(std::make_shared<Step>(std::move(step)));
    dependencies.push_back(std::move(after));
    nodes.push_back(add(std::make_shared<Node>(handle, index)));
    return index;
}

NodeIndices Graph::run_order() const {
    const std::size_t count = nodes.size();
    std::vector<NodeIndices> dependents(count);
    std::vector<std::size_t> unmet(count);
    NodeIndices ready;
    for (std::size_t node = 0; node != count; ++node) {
        for (const std::size_t dependency : dependencies[node]) dependents[dependency].push_back(node);
        unmet[node] = dependencies[node].size();
        if (unmet[node] == 0) ready.push_back(node);
    }
    NodeIndices order;
    while (!ready.empty()) {
        order.push_back(ready.back());
        ready.pop_back();
        for (const std::size_t dependent : dependents[order.back()])
            if (--unmet[dependent] == 0) ready.push_back(dependent);
    }
    return order;
}

std::shared_ptr<Graph> create_graph() {
    auto graph = std::make_shared<Graph>();
    graph->handle = add(graph);
    return graph;
}

void destroy_graph(const Graph& graph) {
    for (CUgraphNode node : graph.nodes) remove_resource(node);
    remove_resource(graph.handle);
}

}  // namespace sluice::host
