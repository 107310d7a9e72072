#pragma once

#include <string>

#include "workers/status.hpp"

namespace sluice::platform {

/// A shared library that stays loaded for good: drivers start threads, and cannot be unloaded.
class Library {
public:
    static Expected<Library> open(const std::string& name);

    /// Null if there is no such symbol.
    [[nodiscard]] void* symbol(const char* name) const;

private:
    void* handle_ = nullptr;
};

/// A function that the program, or LabVIEW's run-time engine in it, exports. Null if there is none.
void* host_symbol(const char* name);

/// Whether the shim has been loaded under the driver's name.
bool is_driver_a_stand_in();

/// The name or path of NVIDIA's driver, even where the shim has taken its name.
std::string cuda_driver_name();

/// The host driver's path: beside the library or program that holds this code.
std::string host_driver_name();

}  // namespace sluice::platform
