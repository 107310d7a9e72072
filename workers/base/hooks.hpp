// Where tests can stop a thread, or change a constant. Only a build with SLUICE_HOOKS has any code for them.
#pragma once

#include <cstdint>

#ifdef SLUICE_HOOKS
// A test program defines these.
extern "C" [[gnu::weak, gnu::visibility("default")]] void sluice_test_point(const char* name);
extern "C" [[gnu::weak, gnu::visibility("default")]] std::uint64_t sluice_test_value(const char* name,
                                                                                     std::uint64_t usual);
#endif

namespace sluice::hook {

/// A place between two steps that another thread could come between.
[[gnu::always_inline]] inline void point([[maybe_unused]] const char* name) {
#ifdef SLUICE_HOOKS
    if (sluice_test_point != nullptr) sluice_test_point(name);
#endif
}

[[gnu::always_inline]] inline std::uint64_t value([[maybe_unused]] const char* name, std::uint64_t usual) {
#ifdef SLUICE_HOOKS
    if (sluice_test_value != nullptr) return sluice_test_value(name, usual);
#endif
    return usual;
}

}  // namespace sluice::hook
