#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "workers/base/platform/clock.hpp"

namespace sluice::trace {

/// Viewers bind an arrow to the slice around it, so every slice has an inside.
inline constexpr std::chrono::nanoseconds least_length{2};

/// One entry of a trace. Its text follows it: names, with a zero byte between them.
struct Event {
    enum class Kind : std::uint8_t {
        /// On a thread's track.
        activity,
        submit,
        /// On one of a stream's two tracks. These only begin, so that one that never ends shows too.
        batch,
        parked,
        batch_end,
        parked_end,
        /// Names a track.
        thread_name,
        stream_name,
    };

    Kind kind = Kind::activity;
    std::uint32_t thread = 0;
    std::uint32_t text_bytes = 0;
    /// Zeros where it concerns no stream, or no commands.
    std::uint64_t stream = 0;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    Time begin{};
    Time end{};
};

/// An event's text for people: demangled, joined with commas, and cut short.
std::string readable(std::string_view names);

/// A name that is not mangled stays as it is.
std::string demangled(std::string name);

}  // namespace sluice::trace
