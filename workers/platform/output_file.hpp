#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "workers/status.hpp"

namespace sluice::platform {

/// Owns a file that is written with no buffer, so that a forked child has nothing of it to flush.
class OutputFile {
public:
    OutputFile() = default;
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile() { close(); }

    /// Creates it if need be, and leaves its contents. A pipe is refused: its reader could stall or kill the
    /// process.
    Status open(const std::string& path);
    /// Empties it, unless another process has claimed it and still has it open.
    bool claim() const;
    Status write(std::string_view bytes) const;

private:
    void close();

    std::intptr_t handle_ = -1;
};

/// So that it names the same file after the process has changed its directory.
std::string absolute_path(const std::string& path);

}  // namespace sluice::platform
