// Finds things in PTX text.
#pragma once

#include <string_view>
#include <vector>

namespace sluice::runtime {

std::vector<std::string_view> ptx_kernels(std::string_view ptx);

/// The kernels that have that word in their bodies. If a device function has it, any of them may call that.
std::vector<std::string_view> ptx_kernels_using(std::string_view ptx, std::string_view word);

/// The __device__ and __constant__ variables that the source has declared.
std::vector<std::string_view> ptx_variables(std::string_view ptx);

}  // namespace sluice::runtime
