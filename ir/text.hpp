#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

/// A number to be written in hexadecimal.
struct Hex {
    std::uint64_t value;
};

inline void append(std::string& out, std::string_view part) { out += part; }

template <std::integral Integer>
void append(std::string& out, Integer number) {
    out += std::to_string(number);
}

inline void append(std::string& out, Hex number) {
    std::array<char, 16> digits{};
    out += "0x";
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number.value, 16).ptr);
}

/// Joins its parts. There is no format string, so a user's text is never interpreted.
template <class... Parts>
std::string text(const Parts&... parts) {
    std::string out;
    (append(out, parts), ...);
    return out;
}

inline std::string_view trimmed(std::string_view line, std::string_view unwanted = " \t\r\n") {
    const std::size_t first = line.find_first_not_of(unwanted);
    return first == std::string_view::npos ? ""
                                           : line.substr(first, line.find_last_not_of(unwanted) + 1 - first);
}

}  // namespace sluice
