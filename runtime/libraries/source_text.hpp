#pragma once

#include <string>
#include <string_view>

#include "workers/base/status.hpp"

namespace sluice::runtime {

/// Of a source and all its headers together.
inline constexpr std::size_t most_source_bytes = std::size_t{64} << 20U;

/// Text as an editor saved it, changed only where NVRTC would refuse or misread it: a byte-order mark,
/// UTF-16, Windows's code page, a lone CR for a line's end, and what follows the end.
Expected<std::string> text_for_nvrtc(std::string_view saved);

}  // namespace sluice::runtime
