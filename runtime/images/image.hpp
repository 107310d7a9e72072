#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "workers/base/status.hpp"

namespace sluice::runtime {

/// The driver is told no size, and believes what an image's headers say. This checks that they stay inside
/// it, and returns a copy that is aligned and, in case it is PTX, terminated.
Expected<std::vector<std::byte>> checked_image(std::span<const std::byte> image);

/// For an image that has been checked.
bool is_ptx(std::span<const std::byte> image);

/// Paths are UTF-8 on every system.
Expected<std::filesystem::path> native_path(const std::string& path);

/// A longer file is refused unread.
Expected<std::vector<std::byte>> read_file(const std::string& path, std::size_t most_bytes);

inline constexpr std::size_t most_image_bytes = std::size_t{2} << 30U;

/// A file that does not begin as an image does is refused with the rest unread.
Expected<std::vector<std::byte>> read_image_file(const std::string& path);

}  // namespace sluice::runtime
