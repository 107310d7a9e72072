#pragma once

#include <span>
#include <string>

#include "workers/status.hpp"

namespace sluice::runtime {

/// Text as an editor saved it, in UTF-8 with plain line ends. It may be UTF-16 with a BOM, or UTF-8 with or
/// without one. A byte that is no part of a UTF-8 character is taken for Windows-1252.
Expected<std::string> decode_text(std::span<const std::byte> bytes);

}  // namespace sluice::runtime
