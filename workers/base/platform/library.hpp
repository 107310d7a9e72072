#pragma once

#include <atomic>
#include <span>
#include <string>

#include "workers/base/status.hpp"

namespace sluice::platform {

/// A shared library that stays loaded for good: drivers start threads, and cannot be unloaded.
class Library {
public:
    static Expected<Library> open(const std::string& name);

    /// Null if there is no such symbol. It is the library's own, even where others get the shim's thunk.
    [[nodiscard]] void* symbol(const char* name) const;

private:
    void* handle_ = nullptr;
};

/// A function that the program, or LabVIEW's run-time engine in it, exports. Null if there is none.
void* host_symbol(const char* name);

/// The fatbins of the program or library that holds this function. Empty if they cannot be found.
std::span<const std::byte> device_code_beside(const void* function);

/// A driver whose functions the loader now resolves to the shim's thunks.
struct CoveredDriver {
    std::string path;
    Library library;
    void* (*own_function)(const char* name);
};

/// Set once, when the shim starts.
inline std::atomic<const CoveredDriver*> covered_driver = nullptr;

/// If the shim is in front of the driver and has yet to start, starts it. A driver that is not in the process
/// is loaded only if `may_load`.
void start_shim(bool may_load);

/// The name or path of NVIDIA's driver, even where the shim has taken its name.
std::string cuda_driver_name();

/// The host driver's path: beside the library or program that holds this code.
std::string host_driver_name();

}  // namespace sluice::platform
