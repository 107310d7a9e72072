// The settings' names, and what a mistyped one may have meant. The sluice command includes this too.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::runtime {

inline constexpr std::string_view variable_prefix = "SLUICE_";

inline constexpr auto setting_names = std::to_array<std::string_view>(
    {"driver",   "devices",  "nvrtc",    "cufft", "cublas",      "staging", "completion",
     "batching", "capacity", "wake",     "sync",  "any_thread",  "report",  "shim",
     "delay",    "log",      "log_file", "trace", "trace_limit", "nvtx"});

/// Independent of the host's locale.
inline std::string shift_case(std::string_view name, char from, char to) {
    std::string shifted(name);
    for (char& letter : shifted) {
        if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
    }
    return shifted;
}

inline std::string lower_case(std::string_view name) { return shift_case(name, 'A', 'a'); }

inline std::string variable_of(std::string_view name) {
    return std::string(variable_prefix) + shift_case(name, 'a', 'A');
}

inline std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
            diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
        }
    }
    return row.back();
}

inline std::string_view nearest_setting(std::string_view name) {
    return std::ranges::min(setting_names, {},
                            [&](std::string_view known) { return edit_distance(name, known); });
}

/// The setting that `name`, in lower case, is probably a mistake for: by a slip or two, by being cut short,
/// or by a word too many. Empty for a real setting, and for a name that is like none.
inline std::string_view likely_meant(std::string_view name) {
    const std::string_view nearest = nearest_setting(name);
    if (nearest == name) return {};
    const bool is_shuffled = std::ranges::is_permutation(name, nearest);
    if (is_shuffled || edit_distance(name, nearest) <= (nearest.size() > 5 ? 2 : 1)) return nearest;
    const auto* const begun = std::ranges::find_if(setting_names, [&](std::string_view known) {
        return (name.size() >= 4 && known.starts_with(name)) || name.starts_with(std::string(known) + "_");
    });
    return begun != setting_names.end() ? *begun : std::string_view();
}

}  // namespace sluice::runtime
