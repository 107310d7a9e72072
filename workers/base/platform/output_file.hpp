#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "workers/base/status.hpp"

namespace sluice::platform {

/// Owns a file that is written with no buffer, so that a forked child has nothing of it to flush. It never
/// takes the place of a standard stream that is closed, never waits for a reader, and raises no signal.
class OutputFile {
public:
    OutputFile() = default;
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile() { close(); }

    /// Creates a regular file if need be, and leaves its contents.
    Status open(const std::string& path);
    /// The same, to write at its end. It may also be a device, or a pipe that has a reader.
    Status open_to_append(const std::string& path);

    /// Up to that many of the first bytes of a file from `open`.
    [[nodiscard]] std::string head(std::size_t bytes) const;
    /// False if another process has locked it and still has it open.
    [[nodiscard]] bool lock() const;
    void truncate() const;
    /// Fails if a pipe is full.
    Status write(std::string_view bytes) const;

private:
    void close();

    std::intptr_t handle_ = -1;
};

/// False if it was closed when Sluice, or the shim, was loaded: its number may be a file's by now.
inline std::atomic<bool> has_standard_error = true;

void write_standard_error(std::string_view bytes);

/// So that it names the same file after the process has changed its directory.
std::string absolute_path(const std::string& path);

}  // namespace sluice::platform
