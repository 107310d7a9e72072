// The kernels and variables that PTX text declares, and how their source spells them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::runtime {

std::vector<std::string_view> ptx_kernels(std::string_view ptx);

/// The kernels that have that word in their bodies. If a device function has it, any of them may call that.
std::vector<std::string_view> ptx_kernels_using(std::string_view ptx, std::string_view word);

/// The __device__ and __constant__ variables that the source has declared.
std::vector<std::string_view> ptx_variables(std::string_view ptx);

/// A kernel's name as its source spells it, with its parameters: scale<float>(float*, int).
std::string spelling_of(const std::string& mangled);

/// Whether `name` is that spelling, with or without the parameters, and however it is spaced.
bool is_spelt(const std::string& mangled, std::string_view name);

}  // namespace sluice::runtime
