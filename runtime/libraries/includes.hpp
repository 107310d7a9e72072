// NVRTC finds headers as nvcc does, but reads only plain text, and any amount of it. So the headers are
// looked over first, and those that it could not take from the disk are given to it from memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "workers/base/status.hpp"

namespace sluice::runtime {

struct Sources {
    std::string main;
    /// By the full paths under which they are now included. One that is past a limit, or is no text, is an
    /// #error, since its #include may be one that the preprocessor skips.
    std::map<std::string, std::string> headers;
    /// Of all the headers, those on the disk too.
    std::size_t digest = 0;
};

/// `folder` is the source's own, or empty if it is in no file. `search` has the others, in order.
Sources gather_sources(const std::string& source, const std::string& folder,
                       const std::vector<std::string>& search);

}  // namespace sluice::runtime
