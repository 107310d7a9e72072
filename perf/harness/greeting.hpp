#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace sluice::perf {

/// What a measured process says once it has used CUDA, so that a shim that is not in place gives no figure.
inline const char* greeting() {
    const auto is_active = reinterpret_cast<std::int32_t (*)()>(dlsym(RTLD_DEFAULT, "sluice_shim_is_active"));
    return is_active != nullptr && is_active() != 0 ? "shim" : "plain";
}

}  // namespace sluice::perf
