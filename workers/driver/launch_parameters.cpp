#include "workers/driver/launch_parameters.hpp"

#include <vector>

namespace sluice {

namespace {

struct Attributes {
    explicit Attributes(const ir::Shape& shape) {
        if (shape.cluster(0) != 0)
            add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {shape.cluster(0), shape.cluster(1),
                                                                     shape.cluster(2)};
        if (shape.is_cooperative()) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
        if (const int preference = shape.mode >> ir::Shape::policy_shift; preference != 0) {
            add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference =
                static_cast<CUclusterSchedulingPolicy>(preference);
        }
    }

    CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
        each.at(count).id = id;
        return each.at(count++).value;
    }

    std::array<CUlaunchAttribute, 4> each{};
    unsigned count = 0;
};

}  // namespace

CUresult LaunchParameters::add_to(const Driver& driver, CUgraph graph, CUgraphNode previous,
                                  CUgraphNode& added) const {
    const bool overlaps = previous != nullptr && (launch_.shape.mode & ir::Shape::overlapping) != 0;
    const bool follows = previous != nullptr && !overlaps;
    CUresult result =
        driver.graph_add_kernel(&added, graph, follows ? &previous : nullptr, follows ? 1 : 0, &node_);
    const Attributes attributes(launch_.shape);
    for (const CUlaunchAttribute& attribute : std::span(attributes.each).first(attributes.count)) {
        if (result == CUDA_SUCCESS)
            result = driver.graph_set_attribute(added, attribute.id, &attribute.value);
    }
    if (result != CUDA_SUCCESS || !overlaps) return result;
    CUgraphEdgeData edge{};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    return driver.graph_add_edges(graph, &previous, &added, &edge, 1);
}

CUresult LaunchParameters::launch_with_attributes(const Driver& driver, CUstream stream) const {
    Attributes attributes(launch_.shape);
    if ((launch_.shape.mode & ir::Shape::overlapping) != 0)
        attributes.add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            .programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{
        node_.gridDimX,  node_.gridDimY,       node_.gridDimZ, node_.blockDimX,        node_.blockDimY,
        node_.blockDimZ, node_.sharedMemBytes, stream,         attributes.each.data(), attributes.count};
    if (!launch_.shape.is_cooperative())
        return driver.launch_extended(&config, node_.func, nullptr, node_.extra);

    // CUDA documents cooperative launches only with a pointer to each argument.
    std::vector<void*> arguments;
    arguments.reserve(launch_.kernel->parameters.size());
    for (const ir::Parameter& parameter : launch_.kernel->parameters)
        arguments.push_back(const_cast<std::byte*>(&launch_.arguments()[parameter.offset]));
    return driver.launch_extended(&config, node_.func, arguments.data(), nullptr);
}

}  // namespace sluice
