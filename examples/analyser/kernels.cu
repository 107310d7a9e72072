// The spectrum analyser's kernels. For a GPU, this text is all that sluice_lv_compile_file needs; the lines
// that test __CUDACC__ are for the host device.
#ifndef __CUDACC__
#include <cmath>

#include <sluice/kernel/sluice_kernel.h>
#endif

// A thread for each sample. Records of `points` samples lie one after another.
extern "C" __global__ void window(float* windowed, const short* samples, unsigned points,
                                  float volts_per_count) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const float hann =
        0.5F - 0.5F * cosf(6.2831853F * static_cast<float>(index % points) / static_cast<float>(points));
    windowed[index] = static_cast<float>(samples[index]) * volts_per_count * hann;
}

// A thread for each bin. `spectra` holds complex numbers.
extern "C" __global__ void mean_power(float* power, const float* spectra, unsigned bins, unsigned records) {
    const unsigned bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= bins) return;
    float sum = 0;
    for (unsigned place = 2 * bin; place < 2 * bins * records; place += 2 * bins)
        sum += spectra[place] * spectra[place] + spectra[place + 1] * spectra[place + 1];
    power[bin] = sum / static_cast<float>(records);
}

#ifndef __CUDACC__
SLUICE_EXPORT_KERNEL(window);
SLUICE_EXPORT_KERNEL(mean_power);
#endif
