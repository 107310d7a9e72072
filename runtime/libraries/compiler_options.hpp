#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workers/base/status.hpp"

namespace sluice::runtime {

struct CompilerOptions {
    /// As NVRTC takes them, without those for include folders.
    std::vector<std::string> words;
    /// Absolute.
    std::vector<std::string> include_folders;
    bool names_architecture = false;
};

/// An option begins at a line's start, or at a word such as -x or --x that is outside quotes and brackets.
/// All up to the next is its value, so a path with spaces needs no quotes.
Expected<CompilerOptions> parse_compiler_options(std::string_view given);

}  // namespace sluice::runtime
