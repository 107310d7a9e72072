#include <sluice/kernel/sluice_kernel.h>

#include <cmath>

#include "scan.hpp"

/// Takes off the dark level, and applies a Hann window. There is a thread for each sample.
extern "C" __global__ void window_lines(float* lines, const std::uint16_t* samples) {
    using namespace tomography;
    constexpr float step = 2 * 3.14159265F / samples_per_line;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const float weight = (1 - cosf(step * static_cast<float>(index % samples_per_line))) / 2;
    lines[index] = (samples[index] - dark_level) * weight;
}
SLUICE_EXPORT_KERNEL(window_lines);

/// There is a thread for each pixel.
extern "C" __global__ void render_depths(std::uint8_t* image, tomography::Statistics* statistics,
                                         const float* spectra) {
    using namespace tomography;
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const float* const bin = spectra + 2 * (index / depths * bins_per_line + index % depths);
    const float level = contrast * logf(1 + bin[0] * bin[0] + bin[1] * bin[1]);
    image[index] = static_cast<std::uint8_t>(fminf(level, 255));
    if (image[index] < bright_level) return;
    atomicAdd(&statistics->bright_pixels, 1U);
    atomicAdd(&statistics->total_depth, index % depths);
}
SLUICE_EXPORT_KERNEL(render_depths);
