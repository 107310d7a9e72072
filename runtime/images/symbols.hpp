// The kernels and variables that PTX text declares, and how their source spells them.
#pragma once

#include <cstdint>
#include <map>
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

/// What is known of a parameter's type.
enum class NumberKind : std::uint8_t { unknown, integer, real };

/// Of each parameter, by a mangled name. Empty if it does not tell.
std::vector<std::string> types_by_name(const std::string& mangled);
std::vector<NumberKind> kinds_by_name(const std::string& mangled);
/// The same for each kernel in PTX. An integer of 64 bits may be a pointer.
std::map<std::string, std::vector<NumberKind>, std::less<>> kinds_in_ptx(std::string_view ptx);

}  // namespace sluice::runtime
