#include <sluice/kernel/sluice_kernel.h>

// One stage of the demo's pipeline. Stages do not commute, so one that is out of order changes the signal.
extern "C" __global__ void stir(std::uint32_t* signal, const std::uint32_t* frame, std::uint32_t key) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    signal[index] = (signal[index] * 33 + frame[index]) ^ key;
}
SLUICE_EXPORT_KERNEL(stir);
