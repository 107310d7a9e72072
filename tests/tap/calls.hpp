#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "entry_points.hpp"

namespace sluice::tap {

#define SLUICE_TAP_NAME(member, name, version) std::string_view(#name),
inline constexpr std::array function_names{SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_TAP_NAME)};
#undef SLUICE_TAP_NAME

inline constexpr std::size_t function_count = function_names.size();

// A function's position in the list, or function_count.
constexpr std::size_t index_of(std::string_view name) {
    std::size_t index = 0;
    while (index != function_count && function_names[index] != name) ++index;
    return index;
}

// The same, but throws std::invalid_argument for a name that is not in the list.
std::size_t checked_index_of(std::string_view name);

// Counts one call, which is inside its function for as long as this lives.
class Call {
public:
    explicit Call(std::size_t function);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    // Returns the result.
    [[nodiscard]] CUresult note(CUresult result) const;

private:
    std::size_t function_;
};

}  // namespace sluice::tap
