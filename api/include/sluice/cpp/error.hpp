// This and ticket.hpp are C++11, for the sake of <sluice/scope.hpp>.
#pragma once

#include <sluice/sluice.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <stdexcept>

#if __cplusplus >= 202002L
#define SLUICE_NODISCARD [[nodiscard]]
#else
#define SLUICE_NODISCARD
#endif

namespace sluice {

/// What every failing call throws.
class Error : public std::runtime_error {
public:
    Error(sluice_status status, const char* message) : std::runtime_error(message), status_(status) {}

    SLUICE_NODISCARD sluice_status status() const noexcept { return status_; }

private:
    sluice_status status_;
};

/// Any std::chrono duration, or `forever`. A negative duration has already run out.
class Timeout {
public:
    constexpr Timeout() = default;

    template <class Rep, class Period>
    constexpr Timeout(std::chrono::duration<Rep, Period> duration)
        : nanoseconds_(limited(std::chrono::duration<double, std::nano>(duration).count())) {}

    SLUICE_NODISCARD constexpr std::int64_t nanoseconds() const noexcept { return nanoseconds_; }

private:
    static constexpr std::int64_t limited(double count) {
        return count < static_cast<double>(std::numeric_limits<std::int64_t>::max())
                   ? (count > 0 ? static_cast<std::int64_t>(count) : 0)
                   : SLUICE_FOREVER;
    }

    std::int64_t nanoseconds_ = SLUICE_FOREVER;
};

constexpr Timeout forever{};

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

template <class Output>
auto set_struct_size(Output& output, int /*preferred*/) -> decltype(void(output.struct_size)) {
    output.struct_size = sizeof output;
}
template <class Output>
void set_struct_size(Output& /*output*/, long /*otherwise*/) {}

/// Calls a C function whose last parameter before the error is its output.
template <class Output, class Function, class... Arguments>
Output get(Function function, Arguments... arguments) {
    Output output{};
    detail::set_struct_size(output, 0);
    detail::call(function, arguments..., &output);
    return output;
}

}  // namespace detail
}  // namespace sluice
