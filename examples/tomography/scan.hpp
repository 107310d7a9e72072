// What the kernels and the host agree on.
#pragma once

#include <cstdint>

namespace tomography {

/// A line is one spectrum, whose transform is the reflection at each depth.
inline constexpr unsigned samples_per_line = 2048;
inline constexpr unsigned bins_per_line = samples_per_line / 2 + 1;
inline constexpr unsigned depths = samples_per_line / 2;
inline constexpr unsigned block_threads = 256;

inline constexpr float dark_level = 2048;
/// A pixel is this many times the natural logarithm of 1 plus the power.
inline constexpr float contrast = 8;
inline constexpr unsigned bright_level = 200;

struct Statistics {
    std::uint32_t bright_pixels;
    /// The sum of their depths.
    std::uint32_t total_depth;
};

}  // namespace tomography
