#pragma once

#include <string>
#include <string_view>

namespace sluice::runtime {

/// A kernel's name as its source spells it, with its parameters: scale<float>(float*, int).
std::string spelling_of(const std::string& mangled);

/// Whether `name` is that spelling, with or without the parameters, and however it is spaced.
bool is_spelt(const std::string& mangled, std::string_view name);

}  // namespace sluice::runtime
