#include <sluice/kernel/sluice_kernel.h>

extern "C" __global__ void add(std::uint32_t* total, std::uint32_t amount) { *total += amount; }
SLUICE_EXPORT_KERNEL(add);

extern "C" __global__ void hold(const std::uint32_t* released) {
    while (sluice_load_acquire(released) == 0) sluice_pause();
}
SLUICE_EXPORT_KERNEL(hold);

extern "C" __global__ void fault() { sluice_fault(); }
SLUICE_EXPORT_KERNEL(fault);
