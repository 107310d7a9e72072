#pragma once

#include <vector>

#include "lanes/cuda_owners.hpp"

namespace sluice::perf {

/// The wave equation on a square grid whose edges wrap round, by leapfrog steps at a Courant number of 1/2.
/// A step is a five-point stencil and a boundary kernel, after which the two buffers change places.
class Wave {
public:
    /// Starts at rest. `heights` has `side + 2` rows of `side + 2`: the grid, and a halo that copies the
    /// opposite edges.
    Wave(int side, const std::vector<float>& heights, const CudaStream& stream);

    /// Does not wait.
    void advance(int steps);

    /// On the device, with the halo.
    [[nodiscard]] const float* heights() const { return current_.get(); }

private:
    cudaStream_t stream_;
    int side_;
    DeviceArray<float> current_;
    DeviceArray<float> previous_;
};

}  // namespace sluice::perf
