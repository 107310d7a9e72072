// A private logger, silent unless asked. Any thread may use it.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "workers/base/status.hpp"

namespace sluice::log {

enum class Level { trace, debug, info, warning, error, off };

inline std::atomic<Level> threshold = Level::off;

/// Appends to the file from now on; an empty path means standard error.
Status write_to(const std::string& path);

/// Writes one line. Control characters are escaped, so that users' text cannot forge another.
void write_line(Level level, std::string_view line);

/// Writes one line to standard error, whatever the log's settings.
void tell_user(std::string_view line);

inline bool enabled(Level level) { return level >= threshold; }

template <class... Parts>
void write(Level level, const Parts&... parts) {
    if (enabled(level)) write_line(level, text(parts...));
}

}  // namespace sluice::log
