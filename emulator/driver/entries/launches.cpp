#include <span>

#include "capture.hpp"
#include "invocation.hpp"

using namespace sluice::host;

namespace {

Grouping grouping_of(const CUlaunchConfig& config) {
    require(config.attrs != nullptr || config.numAttrs == 0);
    Grouping grouping;
    for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
        const CUlaunchAttributeValue& value = attribute.value;
        switch (attribute.id) {
            case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
                grouping.cooperative = value.cooperative != 0;
                break;
            case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
                grouping.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
                break;
            // These only allow what one runner for each stream never does.
            case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
            case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
            case CU_LAUNCH_ATTRIBUTE_IGNORE:
                break;
            default:
                throw Error{CUDA_ERROR_NOT_SUPPORTED};
        }
    }
    return grouping;
}

}  // namespace

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** values, void** extra) {
    return entry([&](Lock& lock) {
        Context& context = current_context_for_work(lock);
        const auto stream = stream_in(context, required(config).hStream);
        Invocation invocation(
            context,
            {function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
             config->blockDimY, config->blockDimZ, config->sharedMemBytes, values, extra, nullptr, nullptr},
            grouping_of(*config));
        if (stream->capture) return capture_step(*stream, Step(std::move(invocation)));
        const std::size_t cost = limits::entry_cost + invocation.argument_bytes();
        submit(lock, stream,
               {.action = [launch = std::move(invocation)] { return launch.run(); }, .cost = cost});
    });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** values, void** extra) {
    const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                                block_z, shared_bytes, stream, nullptr, 0};
    return cuLaunchKernelEx(&config, function, values, extra);
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
    return entry([&](Lock& lock) {
        const auto stream = stream_in(current_context_for_work(lock), handle);
        require(function != nullptr);
        const auto call = [=] {
            function(data);
            return true;
        };
        submit_or_capture(lock, stream, {.action = call, .on_device = false});
    });
}
