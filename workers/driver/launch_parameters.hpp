#pragma once

#include <array>

#include "ir/command.hpp"
#include "workers/driver/driver.hpp"

namespace sluice {

/// A launch as the driver wants it, for a direct launch or a graph node. It points into the launch.
class LaunchParameters {
public:
    explicit LaunchParameters(const ir::Launch& launch)
        : launch_(launch), size_(launch.kernel->argument_bytes) {
        extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, const_cast<std::byte*>(launch.arguments().data()),
                  CU_LAUNCH_PARAM_BUFFER_SIZE, &size_, CU_LAUNCH_PARAM_END};
        node_.func = static_cast<CUfunction>(launch.kernel->function);
        node_.gridDimX = launch.shape.grid_x;
        node_.gridDimY = launch.shape.grid_y;
        node_.gridDimZ = launch.shape.grid_z;
        node_.blockDimX = launch.shape.block_x;
        node_.blockDimY = launch.shape.block_y;
        node_.blockDimZ = launch.shape.block_z;
        node_.sharedMemBytes = launch.shape.shared_bytes;
        node_.extra = size_ > 0 ? extra_.data() : nullptr;
    }
    LaunchParameters(const LaunchParameters&) = delete;
    LaunchParameters& operator=(const LaunchParameters&) = delete;

    [[nodiscard]] const CUDA_KERNEL_NODE_PARAMS* node() const { return &node_; }

    CUresult launch_on(const Driver& driver, CUstream stream) const {
        if (launch_.shape.mode != 0) [[unlikely]]
            return launch_with_attributes(driver, stream);
        return driver.launch(node_.func, node_.gridDimX, node_.gridDimY, node_.gridDimZ, node_.blockDimX,
                             node_.blockDimY, node_.blockDimZ, node_.sharedMemBytes, stream, nullptr,
                             node_.extra);
    }

    CUresult set_attributes(const Driver& driver, CUgraphNode node) const;

private:
    CUresult launch_with_attributes(const Driver& driver, CUstream stream) const;

    const ir::Launch& launch_;
    std::size_t size_;
    std::array<void*, 5> extra_{};
    CUDA_KERNEL_NODE_PARAMS node_{};
};

}  // namespace sluice
