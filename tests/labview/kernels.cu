#include <sluice/kernel/sluice_kernel.h>

__constant__ std::uint32_t multiplier = 1;
SLUICE_EXPORT_VARIABLE(multiplier);

extern "C" __global__ void every_type(double* out, std::int8_t a, std::uint8_t b, std::int16_t c,
                                      std::uint16_t d, std::int32_t e, std::uint32_t f, std::int64_t g,
                                      std::uint64_t h, float i, double j) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    out[4] = e;
    out[5] = f;
    out[6] = static_cast<double>(g);
    out[7] = static_cast<double>(h);
    out[8] = i;
    out[9] = j;
}
SLUICE_EXPORT_KERNEL(every_type);

extern "C" __global__ void stir(std::uint32_t* words, std::uint32_t value) {
    words[threadIdx.x] = words[threadIdx.x] * multiplier + value;
}
SLUICE_EXPORT_KERNEL(stir);

/// Spins until the flag is set, for 30 seconds at most.
extern "C" __global__ void gate(const std::uint32_t* flag) {
    const std::uint64_t end = sluice_clock_ns() + 30'000'000'000;
    while (sluice_load_acquire(flag) == 0 && sluice_clock_ns() < end) sluice_pause();
}
SLUICE_EXPORT_KERNEL(gate);
