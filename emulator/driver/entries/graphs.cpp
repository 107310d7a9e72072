#include <algorithm>

#include "capture.hpp"
#include "graph.hpp"
#include "stream.hpp"

using namespace sluice::host;

namespace {

struct Executable : Resource {
    using Handle = CUgraphExec;
    using Resource::Resource;

    CUgraph source = nullptr;
    Steps steps;
    NodeIndices order;
    Points last_launch;  // launches of one executable graph serialise, even across streams
};

// CUDA calls a bad graph, node or executable an invalid value, not an invalid handle.
template <class Kind>
std::shared_ptr<Kind> find_part(typename Kind::Handle handle) {
    return find<Kind>(handle, CUDA_ERROR_INVALID_VALUE);
}

std::shared_ptr<Executable> executable_for(CUgraphExec handle, const Context& context, Stream& stream) {
    auto executable = find_part<Executable>(handle);
    require(executable->context == &context);
    require_not_capturing(stream);
    return executable;
}

}  // namespace

CUresult cuGraphCreate(CUgraph* handle, unsigned flags) {
    return entry([&](Lock&) {
        require(handle != nullptr && flags == 0);
        *handle = create_graph()->handle;
    });
}

CUresult cuGraphDestroy(CUgraph handle) {
    return entry([&](Lock&) { destroy_graph(*find_part<Graph>(handle)); });
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode* nodes, std::size_t* count) {
    return entry([&](Lock&) {
        const auto graph = find_part<Graph>(handle);
        const std::size_t capacity = required(count);
        *count = nodes ? std::min(capacity, graph->nodes.size()) : graph->nodes.size();
        if (nodes) std::fill(std::copy_n(graph->nodes.begin(), *count, nodes), nodes + capacity, nullptr);
    });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* dependencies,
                              std::size_t count, const CUDA_KERNEL_NODE_PARAMS* request) {
    return entry([&](Lock&) {
        const auto graph = find_part<Graph>(handle);
        require(node != nullptr && (dependencies != nullptr || count == 0));
        NodeIndices indices;
        for (std::size_t i = 0; i != count; ++i) {
            const auto dependency = find_part<Node>(dependencies[i]);
            require(dependency->graph == handle && std::ranges::count(indices, dependency->index) == 0);
            indices.push_back(dependency->index);
        }
        Step step(Invocation(current_context(), required(request)));
        const std::size_t index = graph->add_node(std::move(step), std::move(indices));
        *node = graph->nodes[index];
    });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID attribute,
                                       const CUkernelNodeAttrValue* value) {
    return entry([&](Lock&) {
        const auto node = find_part<Node>(handle);
        require(value != nullptr && find_part<Graph>(node->graph)->steps[node->index]->is_launch());
        require(attribute == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
                    attribute == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                CUDA_ERROR_NOT_SUPPORTED);
    });
}

// A programmatic edge only allows what one runner for each stream never does.
CUresult cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* /*edges*/, std::size_t count) {
    return entry([&](Lock&) {
        const auto graph = find_part<Graph>(handle);
        require(count == 0 || (from != nullptr && to != nullptr));
        for (std::size_t i = 0; i != count; ++i) {
            const auto earlier = find_part<Node>(from[i]);
            const auto later = find_part<Node>(to[i]);
            require(earlier->graph == handle && later->graph == handle && earlier->index < later->index);
            NodeIndices& dependencies = graph->dependencies[later->index];
            require(std::ranges::count(dependencies, earlier->index) == 0);
            dependencies.push_back(earlier->index);
        }
    });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph source, unsigned long long flags) {
    return entry([&](Lock&) {
        constexpr unsigned long long harmless =
            CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
        Context& context = current_context();
        const auto graph = find_part<Graph>(source);
        require(handle != nullptr && (flags & ~harmless) == 0);
        for (const auto& step : graph->steps) step->require_runnable_in(context);
        auto executable = std::make_shared<Executable>(&context);
        executable->source = source;
        executable->steps = graph->steps;
        executable->order = graph->run_order();
        *handle = add(std::move(executable));
    });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node_handle,
                                        const CUDA_KERNEL_NODE_PARAMS* request) {
    return entry([&](Lock&) {
        const Context& context = current_context();
        const auto executable = find_part<Executable>(handle);
        const auto node = find_part<Node>(node_handle);
        require(executable->context == &context);
        require(node->graph == executable->source && node->index < executable->steps.size());
        require(executable->steps[node->index]->is_launch());
        const auto step = std::make_shared<Step>(Invocation(context, required(request)));
        // Driver 580 accepts a node's growing beyond this, and may then run it with the wrong arguments.
        constexpr std::size_t least_room = 376;
        require(step->argument_bytes() <=
                std::max(least_room, find_part<Graph>(node->graph)->steps[node->index]->argument_bytes()));
        executable->steps[node->index] = step;
    });
}

CUresult cuGraphUpload(CUgraphExec handle, CUstream stream_handle) {
    return entry([&](Lock& lock) {
        Context& context = current_context_for_work(lock);
        const auto stream = stream_in(context, stream_handle);
        const auto executable = executable_for(handle, context, *stream);
        executable->last_launch = {submit(lock, stream, {[] { return true; }, executable->last_launch})};
    });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle) {
    return entry([&](Lock& lock) {
        Context& context = current_context_for_work(lock);
        const auto stream = stream_in(context, stream_handle);
        const auto executable = executable_for(handle, context, *stream);
        Steps steps;
        steps.reserve(executable->order.size());
        for (const std::size_t index : executable->order) {
            executable->steps[index]->require_runnable_in(context);
            steps.push_back(executable->steps[index]);
        }
        auto run = [in_order = std::move(steps)] { return std::ranges::all_of(in_order, &Step::run); };
        executable->last_launch = {submit(lock, stream, {std::move(run), executable->last_launch})};
    });
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
    return entry([&](Lock&) {
        find_part<Executable>(handle)->context->require_usable();
        remove_resource(handle);
    });
}
