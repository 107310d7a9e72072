#pragma once

#include <string>

#include "cuda_api.hpp"
#include "include/sluice/kernel/sluice_native_module.h"

namespace sluice::host {

struct LoadError {
    CUresult result;
    std::string reason;
};

// A private copy of a native module, loaded from its image in memory. Construct and destroy it without the
// driver's lock: both take the loader's, under which a library's destructor may be calling the driver.
class NativeLibrary {
public:
    explicit NativeLibrary(const void* image);  // throws LoadError
    ~NativeLibrary() { close(); }
    NativeLibrary(const NativeLibrary&) = delete;
    NativeLibrary& operator=(const NativeLibrary&) = delete;

    [[nodiscard]] native::Module& listing() const { return *listing_; }

    // Says that the image is `what`, and what the host device runs instead.
    static LoadError refusal(CUresult result, const char* what);
    // Throws the refusal that names the image's format, unless it starts with a native module's `magic`.
    static void require_magic(const void* image, const char* magic);

private:
    // Each system has its own pair.
    void open(const void* image);
    void close();

    // `symbol` is the library's native::module_symbol, or null if it has none.
    void take_listing(void* symbol);

#ifdef _WIN32
    std::wstring file_;
#else
    int file_ = -1;
#endif
    void* library_ = nullptr;
    native::Module* listing_ = nullptr;
};

}  // namespace sluice::host
