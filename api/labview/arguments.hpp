// Kernel arguments as LabVIEW carries them: in an array of numbers that the sluice_lv_put functions fill.
#pragma once

#include <vector>

#include "calls.hpp"

namespace sluice::labview {

/// A group's first two parameters are a frame's input and output, and the user's follow.
inline constexpr std::uint32_t first_user_parameter = 2;

inline sluice_argument start_of(Handle buffer) { return {nullptr, 0, buffer, 0}; }

enum class Parameters { refused, allowed };

/// The values point into the array.
Expected<std::vector<sluice_argument>> read_arguments(const std::uint64_t* array, std::int32_t length,
                                                      Parameters parameters);

}  // namespace sluice::labview
