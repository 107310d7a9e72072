#include "kernels.hpp"
#include "routing.hpp"
#include "treatments.hpp"
#include "workers/base/log.hpp"

namespace sluice::shim {
namespace {

/// For a kernel that has not been looked at.
constexpr std::uint32_t most_launch_entries = launch_entries(ir::max_argument_bytes);

struct Request {
    CUfunction function = nullptr;
    std::array<unsigned, 3> grid{};
    std::array<unsigned, 3> block{};
    unsigned shared_bytes = 0;
    CUstream stream = nullptr;
    void** parameters = nullptr;
    void** extra = nullptr;
    std::uint16_t mode = 0;
};

/// The attribute's bits of a shape's mode. Nothing for one that the shim cannot carry or vouch for.
std::optional<unsigned> mode_of(const CUlaunchAttribute& attribute) {
    const CUlaunchAttributeValue& value = attribute.value;
    switch (attribute.id) {
        case CU_LAUNCH_ATTRIBUTE_IGNORE:
            return 0;
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
            return value.cooperative == 0 ? std::optional(0U) : std::nullopt;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: {
            const std::array sizes{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
            if (std::ranges::min(sizes) == 0 || std::ranges::max(sizes) > 15) return std::nullopt;
            return ir::Shape::mode_of(sizes, false);
        }
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
            if (value.programmaticStreamSerializationAllowed == 0) return 0;
            if (value.programmaticStreamSerializationAllowed == 1) return ir::Shape::overlapping;
            return std::nullopt;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: {
            const auto policy = static_cast<unsigned>(value.clusterSchedulingPolicyPreference);
            return policy < 4 ? std::optional(policy << ir::Shape::policy_shift) : std::nullopt;
        }
        default:
            return std::nullopt;
    }
}

std::optional<std::uint16_t> mode_of(const CUlaunchConfig& config) {
    if (config.attrs == nullptr && config.numAttrs != 0) return std::nullopt;
    unsigned mode = 0;
    unsigned seen = 0;
    for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
        const std::optional<unsigned> bits = mode_of(attribute);
        // What a repeated attribute means is for the driver to say.
        if (!bits || (attribute.id != CU_LAUNCH_ATTRIBUTE_IGNORE && (seen >> attribute.id & 1U) != 0)) {
            log::write(log::Level::debug, "a launch goes direct for its attribute ",
                       static_cast<int>(attribute.id));
            return std::nullopt;
        }
        seen |= 1U << attribute.id;
        mode |= *bits;
    }
    return static_cast<std::uint16_t>(mode);
}

/// The packed arguments that `extra` names, if it names nothing else and they have the kernel's size.
const std::byte* packed_arguments(void* const* extra, std::size_t size) {
    const void* buffer = nullptr;
    const std::size_t* given_size = nullptr;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            buffer = extra[1];
        } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
            given_size = static_cast<const std::size_t*>(extra[1]);
        } else {
            return nullptr;
        }
    }
    return given_size != nullptr && *given_size == size ? static_cast<const std::byte*>(buffer) : nullptr;
}

[[gnu::hot]] CUresult queue_launch(Call& call, const Request& request) {
    // No device takes more, and the sizes that are left have a key each.
    const auto block = [&](std::size_t axis) {
        return static_cast<std::uint16_t>(std::min(request.block[axis], axis < 2 ? 2047U : 127U));
    };
    const ir::Shape shape{request.grid[0], request.grid[1], request.grid[2], request.shared_bytes,
                          block(0),        block(1),        block(2),        request.mode};
    Route route(call, request.stream, true);
    const bool is_queued =
        route.try_to_queue([&](const ReadSection& section, Timeline& timeline, Draft& draft) {
            const ir::Kernel* kernel = find_launchable(section, route.context, request.function, shape);
            if (kernel == nullptr) return false;
            // Anything unusual is for the driver to judge.
            const std::byte* const packed = request.extra != nullptr && request.parameters == nullptr
                                                ? packed_arguments(request.extra, kernel->argument_bytes)
                                                : nullptr;
            if (request.extra != nullptr && packed == nullptr) return false;
            return timeline.draft_launch(draft, *kernel, shape, [&](std::size_t index) -> const void* {
                if (packed != nullptr) return packed + kernel->parameters[index].offset;
                return request.parameters != nullptr ? request.parameters[index] : nullptr;
            });
        });
    if (is_queued) [[likely]]
        return CUDA_SUCCESS;
    const auto known_entries = [&]() -> std::optional<std::uint32_t> {
        if (route.stream == nullptr || route.stream->gpu->worker == nullptr) return std::nullopt;
        const ReadSection section;
        const ir::Kernel* kernel = find_launchable(section, route.context, request.function, shape);
        return kernel != nullptr ? std::optional(launch_entries(kernel->argument_bytes)) : std::nullopt;
    }();
    // A first launch can wait for the GPU, and lock out what would end that wait.
    if (!known_entries) flush_all();
    const std::uint64_t ended_before = changes_ended;
    const CUresult result = route.forward(known_entries.value_or(most_launch_entries));
    hook::point("shim.launched");
    if (result == CUDA_SUCCESS && !known_entries && route.stream != nullptr &&
        route.stream->gpu->context == route.context)
        learn_launch(*route.stream->gpu, request.function, shape, ended_before);
    return result;
}

Answer launch(Call& call, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
              unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
              void** parameters, void** extra) {
    return queue_launch(call, {function,
                               {grid_x, grid_y, grid_z},
                               {block_x, block_y, block_z},
                               shared_bytes,
                               stream,
                               parameters,
                               extra});
}

Answer launch_configured(Call& call, const CUlaunchConfig* config, CUfunction function, void** parameters,
                         void** extra) {
    const std::optional<std::uint16_t> mode = config != nullptr ? mode_of(*config) : std::nullopt;
    if (config == nullptr) return go_direct(call);
    if (!mode) {
        // It may record an event, even into a capture.
        if (is_capturing()) forget_events();
        flush_all();
        return Route(call, config->hStream, false).forward(most_launch_entries);
    }
    return queue_launch(call, {function,
                               {config->gridDimX, config->gridDimY, config->gridDimZ},
                               {config->blockDimX, config->blockDimY, config->blockDimZ},
                               config->sharedMemBytes,
                               config->hStream,
                               parameters,
                               extra,
                               *mode});
}

constexpr Row launch_table[] = {
    queued<launch>("cuLaunchKernel", {4000, "cuLaunchKernel"}, 8),
    queued<launch_configured>("cuLaunchKernelEx", {11060, "cuLaunchKernelEx"}, configured_stream),
};

}  // namespace

constinit const std::span<const Row> launch_rows = launch_table;

}  // namespace sluice::shim
