#include "programs/wave.hpp"

#include "lanes/plain_calls.hpp"

namespace sluice::perf {
namespace {

constexpr int patch_width = 32;
constexpr int patch_height = 8;
constexpr int edge_threads = 256;

/// Replaces the previous heights with the next.
__global__ void leap(int side, const float* __restrict__ current, float* __restrict__ other) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    const int pitch = side + 2;
    const int cell = (y + 1) * pitch + x + 1;
    const float around =
        (current[cell - 1] + current[cell + 1]) + (current[cell - pitch] + current[cell + pitch]);
    other[cell] = 0.25F * around + (current[cell] - other[cell]);
}

__global__ void wrap_edges(int side, float* heights) {
    const int place = blockIdx.x * blockDim.x + threadIdx.x + 1;
    if (place > side) return;
    const int pitch = side + 2;
    heights[place] = heights[side * pitch + place];
    heights[(side + 1) * pitch + place] = heights[pitch + place];
    heights[place * pitch] = heights[place * pitch + side];
    heights[place * pitch + side + 1] = heights[place * pitch + 1];
}

unsigned blocks_for(int cells, int per_block) { return (cells + per_block - 1) / per_block; }

}  // namespace

Wave::Wave(int side, const std::vector<float>& heights, const CudaStream& stream)
    : stream_(stream.get()),
      side_(side),
      current_(copy_to_device(heights, stream)),
      previous_(copy_to_device(heights, stream)) {}

void Wave::advance(int steps) {
    const dim3 patch(patch_width, patch_height);
    const dim3 patches(blocks_for(side_, patch_width), blocks_for(side_, patch_height));
    const unsigned edge_blocks = blocks_for(side_, edge_threads);
    for (int step = 0; step < steps; ++step) {
        leap<<<patches, patch, 0, stream_>>>(side_, current_.get(), previous_.get());
        wrap_edges<<<edge_blocks, edge_threads, 0, stream_>>>(side_, previous_.get());
        current_.swap(previous_);
    }
}

}  // namespace sluice::perf
