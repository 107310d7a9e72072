#include <sluice/kernel/sluice_kernel.h>

__device__ std::uint64_t variable;
SLUICE_EXPORT_VARIABLE(variable);

// It touches nothing, so that any arguments are safe.
extern "C" __global__ void idle(const void* /*place*/, std::uint32_t /*value*/) {}
SLUICE_EXPORT_KERNEL(idle);
