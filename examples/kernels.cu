// The examples' module. It is built twice: example_kernels.fatbin for a GPU, and example_kernels.host for the
// host device. A module for GPUs alone needs neither this header nor the export lines.
#include <sluice/kernel/sluice_kernel.h>

extern "C" __global__ void scale(float* values, float factor, unsigned count) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] *= factor;
}
SLUICE_EXPORT_KERNEL(scale);

extern "C" __global__ void count_bright(const std::uint8_t* pixels, unsigned count, std::uint8_t threshold,
                                        unsigned* bright) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count && pixels[index] > threshold) atomicAdd(bright, 1U);
}
SLUICE_EXPORT_KERNEL(count_bright);

extern "C" __global__ void add(float* values, float addend, unsigned count) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) values[index] += addend;
}
SLUICE_EXPORT_KERNEL(add);

extern "C" __global__ void paint(unsigned* pixels, unsigned first_colour) {
    pixels[threadIdx.x] = first_colour + threadIdx.x;
}
SLUICE_EXPORT_KERNEL(paint);

// These two stand for slow work.

extern "C" __global__ void spin_for(unsigned microseconds) {
    const std::uint64_t end = sluice_clock_ns() + microseconds * std::uint64_t{1000};
    while (sluice_clock_ns() < end) sluice_pause();
}
SLUICE_EXPORT_KERNEL(spin_for);

extern "C" __global__ void spin_until_set(const std::uint32_t* flag) {
    while (sluice_load_acquire(flag) == 0) sluice_pause();
}
SLUICE_EXPORT_KERNEL(spin_until_set);
