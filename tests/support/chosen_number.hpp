#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace sluice::test {

// The number in an environment variable, or `usual` if it is not set.
[[nodiscard]] inline std::uint64_t chosen_number(const char* name, std::uint64_t usual) {
    const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): set before main only
    return text == nullptr || *text == '\0' ? usual : std::stoull(text);
}

}  // namespace sluice::test
