// Reads a program's own headers for NVRTC, so that their encodings and paths are treated as the source's are.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "workers/status.hpp"

namespace sluice::runtime {

/// Their text, by the names under which they are now included.
using Headers = std::map<std::string, std::string>;

/// Rewrites each `#include "name"` that is found in `folder`, unless that is empty, or else in `search`, to
/// name its header in `headers`. Other includes are left to NVRTC.
std::string gather_includes(const std::string& source, const std::string& folder,
                            const std::vector<std::string>& search, Headers& headers);

}  // namespace sluice::runtime
