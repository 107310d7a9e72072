#include <sluice/kernel/sluice_kernel.h>

extern "C" __global__ void square(int* result, int value) { *result = value * value; }
SLUICE_EXPORT_KERNEL(square);
