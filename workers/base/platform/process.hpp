#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::platform {

/// The names and values of the environment variables that start with `prefix`.
std::vector<std::pair<std::string, std::string>> variables_with_prefix(std::string_view prefix);

/// Empty if it is not set.
inline std::string variable(std::string_view name) {
    for (const auto& [found, value] : variables_with_prefix(name)) {
        if (found == name) return value;
    }
    return {};
}

/// On Windows, text that is not UTF-8 is taken to be in the system's code page, as LabVIEW's is.
std::string to_utf8(std::string_view text);

std::int64_t process_id();

/// Runs `handler` in the child of every later fork.
void on_fork_in_child(void (*handler)());

/// Runs `handler` at exit, after the program's own handlers and static destructors. Some of those read memory
/// that an earlier one has freed, as PyTorch's do, and get away with it only if nothing allocates in between.
void after_exit_handlers(void (*handler)());

/// Runs `handler` when the program exits, while its threads still run. On Windows that takes a program that
/// uses one of the system's C libraries.
void before_exit(void (*handler)());

/// Whether the process is ending and has killed every other thread, as Windows does before a DLL's
/// destructors run. Their locks may be held for good.
#ifdef _WIN32
bool has_lost_threads();
#else
constexpr bool has_lost_threads() { return false; }
#endif

}  // namespace sluice::platform
