// Four stages that list where an image has edges. Each is launched as one block with a thread for each pixel.
#include <sluice/kernel/sluice_kernel.h>

#include "image.hpp"

#ifdef __CUDACC__
#include <cub/block/block_scan.cuh>
#endif

// The rise from each pixel to its right neighbour. A GPU reads a texture, which clamps at the border.
extern "C" __global__ void differentiate([[maybe_unused]] unsigned long long texture,
                                         [[maybe_unused]] const int* pixels, int* slopes) {
    const unsigned x = threadIdx.x % image::width;
    const unsigned y = threadIdx.x / image::width;
#ifdef __CUDACC__
    slopes[threadIdx.x] = tex2D<int>(texture, x + 1.5F, y + 0.5F) - tex2D<int>(texture, x + 0.5F, y + 0.5F);
#else
    const int* row = pixels + y * image::pitch;
    slopes[threadIdx.x] = row[min(x + 1, image::width - 1)] - row[x];
#endif
}
SLUICE_EXPORT_KERNEL(differentiate);

extern "C" __global__ void classify(const int* slopes, int threshold, unsigned* is_edge) {
    is_edge[threadIdx.x] = slopes[threadIdx.x] > threshold ? 1 : 0;
}
SLUICE_EXPORT_KERNEL(classify);

// Gives each edge its place in the list.
extern "C" __global__ void __launch_bounds__(image::pixels)
    scan(const unsigned* is_edge, unsigned* places, unsigned* count) {
    unsigned place = 0;
#ifdef __CUDACC__
    using BlockScan = cub::BlockScan<unsigned, image::pixels>;
    __shared__ BlockScan::TempStorage storage;
    BlockScan(storage).ExclusiveSum(is_edge[threadIdx.x], place);
#else
    // The host device runs a block's threads one after another.
    if (threadIdx.x > 0) place = places[threadIdx.x - 1] + is_edge[threadIdx.x - 1];
#endif
    places[threadIdx.x] = place;
    if (threadIdx.x == image::pixels - 1) *count = place + is_edge[threadIdx.x];
}
SLUICE_EXPORT_KERNEL(scan);

extern "C" __global__ void gather(const unsigned* is_edge, const unsigned* places, unsigned* edges) {
    if (is_edge[threadIdx.x] != 0) edges[places[threadIdx.x]] = threadIdx.x;
}
SLUICE_EXPORT_KERNEL(gather);
