// The kernels of the two ways through Sluice.
#include <sluice/kernel/sluice_kernel.h>

#include "cells.hpp"

extern "C" __global__ void refine_cell(unsigned seed, std::uint8_t* tile) {
    const unsigned point = threadIdx.y * cells::tile_side + threadIdx.x;
    tile[point] = cells::refine(seed, point);
}
SLUICE_EXPORT_KERNEL(refine_cell);

extern "C" __global__ void write_table(unsigned* seeds) {
    const unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
    seeds[cell] = cells::seed_of(cell);
}
SLUICE_EXPORT_KERNEL(write_table);

// Each block does what one child grid did, and finds its arguments in the table.
extern "C" __global__ void refine_all(const unsigned* seeds, std::uint8_t* tiles) {
    const unsigned point = threadIdx.y * cells::tile_side + threadIdx.x;
    tiles[blockIdx.x * cells::tile_size + point] = cells::refine(seeds[blockIdx.x], point);
}
SLUICE_EXPORT_KERNEL(refine_all);
