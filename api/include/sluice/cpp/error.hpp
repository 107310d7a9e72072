#pragma once

#include <sluice/sluice.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace sluice {

/// What every failing call throws.
class Error : public std::runtime_error {
public:
    Error(sluice_status status, const char* message) : std::runtime_error(message), status_(status) {}

    [[nodiscard]] sluice_status status() const noexcept { return status_; }

private:
    sluice_status status_;
};

/// Any std::chrono duration, or `forever`. A negative duration has already run out.
class Timeout {
public:
    constexpr Timeout() = default;

    template <class Rep, class Period>
    constexpr Timeout(std::chrono::duration<Rep, Period> duration) {
        const double count = std::chrono::duration<double, std::nano>(duration).count();
        if (count < static_cast<double>(std::numeric_limits<std::int64_t>::max())) {
            nanoseconds_ = count > 0 ? static_cast<std::int64_t>(count) : 0;
        }
    }

    [[nodiscard]] constexpr std::int64_t nanoseconds() const noexcept { return nanoseconds_; }

private:
    std::int64_t nanoseconds_ = SLUICE_FOREVER;
};

inline constexpr Timeout forever;

namespace detail {

/// Calls a C function and throws, unless the status is SLUICE_OK (true) or `tolerated` (false).
template <class Function, class... Arguments>
bool call_tolerating(sluice_status tolerated, Function function, Arguments... arguments) {
    sluice_error error;
    const sluice_status status = function(arguments..., &error);
    if (status != SLUICE_OK && status != tolerated) throw Error(status, error.message);
    return status == SLUICE_OK;
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    detail::call_tolerating(SLUICE_OK, function, arguments...);
}

/// Calls a C function whose last parameter before the error is its output.
template <class Output, class Function, class... Arguments>
Output get(Function function, Arguments... arguments) {
    Output output{};
    if constexpr (requires { output.struct_size; }) output.struct_size = sizeof output;
    detail::call(function, arguments..., &output);
    return output;
}

}  // namespace detail
}  // namespace sluice
