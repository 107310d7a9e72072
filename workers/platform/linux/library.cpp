#include "workers/platform/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

namespace sluice::platform {
namespace {

constexpr const char* driver_name = "libcuda.so.1";

bool is_stand_in(void* handle) { return handle != nullptr && dlsym(handle, "sluice_stand_in") != nullptr; }

/// Where the loader would have looked, in its order: LD_LIBRARY_PATH, its cache, and the system's
/// directories.
std::vector<std::string> driver_candidates() {
    const std::string suffix = text("/", driver_name);
    std::vector<std::string> paths;
    const char* variable = secure_getenv("LD_LIBRARY_PATH");  // NOLINT(concurrency-mt-unsafe): only read
    std::istringstream directories(variable != nullptr ? variable : "");
    for (std::string directory; std::getline(directories, directory, ':');) {
        if (!directory.empty()) paths.push_back(directory + suffix);
    }
    std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
    for (std::string entry; std::getline(cache, entry, '\0');) {
        if (entry.starts_with('/') && entry.ends_with(suffix)) paths.push_back(entry);
    }
    for (const char* directory : {"/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"})
        paths.push_back(directory + suffix);
    return paths;
}

}  // namespace

Expected<Library> Library::open(const std::string& name) {
    Library library;
    library.handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread.
    if (library.handle_ == nullptr) return failure(Code::not_found, dlerror());
    return library;
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

void* host_symbol(const char* name) {
    if (void* found = dlsym(RTLD_DEFAULT, name)) return found;
    void* engine = dlopen("liblvrt.so", RTLD_LAZY | RTLD_NOLOAD);
    return engine != nullptr ? dlsym(engine, name) : nullptr;
}

bool is_driver_a_stand_in() { return is_stand_in(dlopen(driver_name, RTLD_LAZY | RTLD_NOLOAD)); }

std::string cuda_driver_name() {
    if (!is_stand_in(dlopen(driver_name, RTLD_LAZY))) return driver_name;
    for (const std::string& path : driver_candidates()) {
        void* handle = dlopen(path.c_str(), RTLD_LAZY);
        if (handle != nullptr && !is_stand_in(handle)) return path;
    }
    // A name that cannot be loaded, so that the loader's message says what is missing.
    return text(driver_name, " (NVIDIA's own)");
}

std::string host_driver_name() {
    constexpr const char* name = "libsluice_host_driver.so";
    Dl_info self{};
    if (dladdr(reinterpret_cast<void*>(&host_driver_name), &self) == 0) return name;
    const auto beside = std::filesystem::path(self.dli_fname).replace_filename(name);
    std::error_code error;
    return std::filesystem::exists(beside, error) ? beside.string() : name;
}

}  // namespace sluice::platform
