// Reads values as people type them. The message of a failure says what was expected.
#pragma once

#include <optional>
#include <vector>

#include "runtime/process/setting_names.hpp"
#include "workers/base/status.hpp"

namespace sluice::runtime {

/// Without the spaces, line ends and quotes that files of variables and Windows's `set` leave around it.
std::string_view bare_value(std::string_view value);

/// For any of the usual words for yes and no.
std::optional<bool> as_switch(std::string_view value);

/// In any letter case. Where a choice is named on, off, 1 or 0, the other words for that do too.
template <class T, class Target>
Status choose(std::string_view value, Target& target,
              std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::string names;
    for (const auto& [name, choice] : choices) {
        if (name == lower_case(value) || (as_switch(name) && as_switch(name) == as_switch(value))) {
            target = choice;
            return {};
        }
        names += text(names.empty() ? "" : ", ", name);
    }
    return failure(Code::invalid_setting, "expected one of ", names);
}

/// A number with an optional K, M or G, which count in 1,024s, and an optional B or iB.
Expected<std::uint64_t> read_size(std::string_view value, std::uint64_t least, std::uint64_t most);

/// CUDA's index of each; empty for all.
Expected<std::vector<int>> read_devices(std::string_view value);

/// Empty for a word that means no file, such as `usual`. A word for yes names none, and is refused.
Expected<std::string> read_path(std::string_view value, std::initializer_list<std::string_view> usual = {});

}  // namespace sluice::runtime
