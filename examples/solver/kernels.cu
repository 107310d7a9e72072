// A block for each row of the grid, and a thread for each column.
#include <sluice/kernel/sluice_kernel.h>

#include "scalars.hpp"

/// The five-point Laplacian. `above` and `below` are the rows beyond the first and the last.
extern "C" __global__ void apply_laplacian(double* product, const double* values, const double* above,
                                           const double* below) {
    const unsigned column = threadIdx.x;
    const unsigned index = blockIdx.x * blockDim.x + column;
    product[index] = 4 * values[index] - (column > 0 ? values[index - 1] : 0) -
                     (column + 1 < blockDim.x ? values[index + 1] : 0) -
                     (blockIdx.x > 0 ? values[index - blockDim.x] : above[column]) -
                     (blockIdx.x + 1 < gridDim.x ? values[index + blockDim.x] : below[column]);
}
SLUICE_EXPORT_KERNEL(apply_laplacian);

/// On one thread.
extern "C" __global__ void choose_step(double* scalars) {
    using namespace solver;
    scalars[old_norm] = scalars[new_norm];
    scalars[step] = scalars[new_norm] / scalars[curvature];
    scalars[minus_step] = -scalars[step];
}
SLUICE_EXPORT_KERNEL(choose_step);

extern "C" __global__ void turn_direction(double* direction, const double* residual, const double* scalars) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    direction[index] =
        residual[index] + scalars[solver::new_norm] / scalars[solver::old_norm] * direction[index];
}
SLUICE_EXPORT_KERNEL(turn_direction);
