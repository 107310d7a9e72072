#include "workers/driver/launch_parameters.hpp"

#include <vector>

namespace sluice {

namespace {

/// Those of a shape's attributes that a launch and a graph's node have in common.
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

CUresult LaunchParameters::set_attributes(const Driver& driver, CUgraphNode node) const {
    const Attributes attributes(launch_.shape);
    CUresult result = CUDA_SUCCESS;
    for (const CUlaunchAttribute& attribute : std::span(attributes.each).first(attributes.count)) {
        if (result == CUDA_SUCCESS) result = driver.graph_set_attribute(node, attribute.id, &attribute.value);
    }
    return result;
}

CUresult LaunchParameters::launch_with_attributes(const Driver& driver, CUstream stream) const {
    Attributes attributes(launch_.shape);
    if (launch_.shape.overlaps())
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
