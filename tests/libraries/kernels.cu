#include <sluice/kernel/sluice_kernel.h>

// The offset makes it commute with no transform or product.
extern "C" __global__ void scale_and_shift(float* values, unsigned count, float factor, float offset) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        values[i] = values[i] * factor + offset;
    }
}
SLUICE_EXPORT_KERNEL(scale_and_shift);
