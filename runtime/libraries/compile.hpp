// Modules from CUDA C source text, through NVRTC.
#pragma once

#include <span>
#include <string>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// `log` receives the compiler's, whatever the outcome.
Expected<Handle> compile_module(Handle client, int device, std::span<const std::byte> source,
                                std::string_view options, std::string& log);
Expected<Handle> compile_module_file(Handle client, int device, const std::string& path,
                                     std::string_view options, std::string& log);

}  // namespace sluice::runtime
