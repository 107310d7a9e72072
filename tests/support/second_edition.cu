// The two editions differ in one constant, so that a driver is likely to load each where the other was.
#include <sluice/kernel/sluice_kernel.h>

extern "C" __global__ void add_edition(std::uint32_t* sum) { *sum += 2; }
SLUICE_EXPORT_KERNEL(add_edition);
