#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "workers/status.hpp"

namespace sluice::runtime {

/// The driver is told no size, and believes what an image's headers say. This checks that they stay inside
/// it, and returns a copy that is aligned and, in case it is PTX, terminated.
Expected<std::vector<std::byte>> checked_image(std::span<const std::byte> image);

/// Paths are UTF-8 on every system.
Expected<std::filesystem::path> native_path(const std::string& path);

Expected<std::vector<std::byte>> read_file(const std::string& path);

}  // namespace sluice::runtime
