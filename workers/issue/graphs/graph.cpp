#include "workers/issue/graphs/graph.hpp"

#include "workers/base/log.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/driver/launch_parameters.hpp"

namespace sluice {
namespace {

/// What a launch carries besides patched arguments, in bytes of the hardware queue. Generous estimates: 747
/// graphs of 128 nodes fit where 1,020 launches do.
constexpr std::size_t bytes_per_entry = 4096;
constexpr std::size_t bytes_per_node = 64;
constexpr std::size_t bytes_per_new_kernel = 512;

/// Kernels that launch from the device are refused this way, and there is no asking beforehand.
void note_refusal(const Driver& driver, CUresult result, const ir::Kernel& kernel) {
    const bool is_lasting = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_NOT_SUPPORTED;
    if (is_lasting && !kernel.is_copy) kernel.may_join_graphs = false;
    log::write(log::Level::warning,
               driver.check(result, text("making a graph node of ", kernel.name)).message());
}

/// `previous` may be null.
CUresult add_node(const Driver& driver, CUgraph graph, const ir::Launch& launch, CUgraphNode previous,
                  CUgraphNode& added) {
    const bool follows = previous != nullptr && !launch.shape.overlaps();
    const LaunchParameters parameters(launch);
    CUresult result = driver.graph_add_kernel(&added, graph, follows ? &previous : nullptr, follows ? 1 : 0,
                                              parameters.node());
    if (result == CUDA_SUCCESS) result = parameters.set_attributes(driver, added);
    if (result != CUDA_SUCCESS || previous == nullptr || follows) return result;
    CUgraphEdgeData edge{};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    return driver.graph_add_edges(graph, &previous, &added, &edge, 1);
}

}  // namespace

std::unique_ptr<Graph> Graph::build(const Driver& driver, std::vector<ir::Node> nodes) {
    const trace::Span span("build a graph");
    auto built = std::make_unique<Graph>();
    CUgraph graph = nullptr;
    if (driver.is_stale() || driver.graph_create(&graph, 0) != CUDA_SUCCESS) return nullptr;
    built->graph_ = OwnedGraph(driver, graph);

    CUgraphNode previous = nullptr;
    for (const ir::Node& node : nodes) {
        const ir::Launch launch = node.launch();
        CUgraphNode& handle = built->handles_.emplace_back();
        const CUresult result = add_node(driver, graph, launch, previous, handle);
        if (result != CUDA_SUCCESS) {
            note_refusal(driver, result, *launch.kernel);
            return nullptr;
        }
        previous = handle;
    }

    CUgraphExec executable = nullptr;
    if (driver.graph_instantiate(&executable, graph, 0) != CUDA_SUCCESS) return nullptr;
    built->executable_ = OwnedGraphExec(driver, executable);
    built->nodes_ = std::move(nodes);
    return built;
}

Graph::Issued Graph::issue(const Driver& driver, ir::Run run, CUstream stream) {
    Issued issued;
    std::size_t bytes = nodes_.size() * bytes_per_node;
    // On an H100, a node that is patched before its graph's first upload runs 0.17 microseconds slower for
    // good.
    if (!std::exchange(is_uploaded_, true)) {
        issued.result = driver.graph_upload(executable_.get(), stream);
        if (issued.result != CUDA_SUCCESS) return issued;
        bytes += bytes_per_entry;
    }
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
        const ir::Launch& launch = *run[index];
        if (launch.kernel->is_copy) ++issued.copies;
        const ir::Change change = nodes_[index].change_to(launch);
        if (change == ir::Change::none) continue;
        issued.result =
            driver.graph_patch(executable_.get(), handles_[index], LaunchParameters(launch).node());
        if (issued.result != CUDA_SUCCESS) {
            note_refusal(driver, issued.result, *launch.kernel);
            return issued;
        }
        nodes_[index].assign(launch);
        if (!launch.kernel->is_copy) ++issued.patched;
        bytes += launch.kernel->argument_bytes + (change == ir::Change::arguments ? 0 : bytes_per_new_kernel);
    }
    issued.result = driver.graph_launch(executable_.get(), stream);
    issued.cost = static_cast<std::uint32_t>(1 + bytes / bytes_per_entry);
    return issued;
}

}  // namespace sluice
