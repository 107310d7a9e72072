#include <sluice/kernel/sluice_kernel.h>

struct Page {
    std::uint32_t words[1000];
};

__device__ std::uint32_t tally = 7;
SLUICE_EXPORT_VARIABLE(tally);

extern "C" __global__ void nothing() {}
SLUICE_EXPORT_KERNEL(nothing);

// Appends a decimal digit, so the result spells out the order of the launches.
extern "C" __global__ void append(std::uint8_t digit, std::uint32_t* number) {
    *number = *number * 10 + digit;
}
SLUICE_EXPORT_KERNEL(append);

extern "C" __global__ void add_ranks() {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    atomicAdd(&tally, block * blockDim.x * blockDim.y * blockDim.z + thread);
}
SLUICE_EXPORT_KERNEL(add_ranks);

extern "C" __global__ void last_word(Page page, std::uint32_t* word) { *word = page.words[999]; }
SLUICE_EXPORT_KERNEL(last_word);

extern "C" __global__ void spin(const std::uint32_t* flag) {
    while (sluice_load_acquire(flag) == 0) sluice_pause();
}
SLUICE_EXPORT_KERNEL(spin);

extern "C" __global__ void set_flag(std::uint32_t* flag) { sluice_store_release(flag, 1); }
SLUICE_EXPORT_KERNEL(set_flag);

extern "C" __global__ void fault() { sluice_fault(); }
SLUICE_EXPORT_KERNEL(fault);
