#include "workers/issue/queue_credits.hpp"

#include "workers/base/platform/process.hpp"

namespace sluice {

std::uint32_t hardware_queue_entries() {
    constexpr std::uint32_t usual = 1024;
    const auto variables = platform::variables_with_prefix("CUDA_SCALE_LAUNCH_QUEUES");
    const std::string scale = variables.empty() ? "" : variables.front().second;
    // Whatever the driver makes of a value that is not one of its own, the smallest size is safe.
    if (scale.empty() || scale == "1x" || scale == "2x" || scale == "4x") return usual;
    return scale == "0.5x" ? usual / 2 : usual / 4;
}

}  // namespace sluice
