#include "workers/driver/launch_parameters.hpp"

#include <vector>

namespace sluice {

CUresult LaunchParameters::launch_with_attributes(const Driver& driver, CUstream stream) const {
    std::array<CUlaunchAttribute, 4> attributes{};
    CUlaunchConfig config{
        node_.gridDimX,  node_.gridDimY,       node_.gridDimZ, node_.blockDimX,   node_.blockDimY,
        node_.blockDimZ, node_.sharedMemBytes, stream,         attributes.data(), 0};
    if (launch_.shape.cluster(0) != 0) {
        CUlaunchAttribute& cluster = attributes[config.numAttrs++];
        cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        cluster.value.clusterDim = {launch_.shape.cluster(0), launch_.shape.cluster(1),
                                    launch_.shape.cluster(2)};
    }
    if (launch_.shape.is_cooperative()) {
        CUlaunchAttribute& cooperative = attributes[config.numAttrs++];
        cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        cooperative.value.cooperative = 1;
    }
    if (launch_.shape.overlaps()) {
        CUlaunchAttribute& overlapping = attributes[config.numAttrs++];
        overlapping.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        overlapping.value.programmaticStreamSerializationAllowed = 1;
    }
    if (const int preference = launch_.shape.mode >> ir::Shape::policy_shift; preference != 0) {
        CUlaunchAttribute& policy = attributes[config.numAttrs++];
        policy.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
        policy.value.clusterSchedulingPolicyPreference = static_cast<CUclusterSchedulingPolicy>(preference);
    }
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
