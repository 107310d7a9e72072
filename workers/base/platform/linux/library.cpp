#include "workers/base/platform/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <filesystem>
#include <fstream>

namespace sluice::platform {
namespace {

constexpr const char* driver_name = "libcuda.so.1";

const link_map* library_at(const void* address) {
    Dl_info unused;
    void* library = nullptr;
    return dladdr1(address, &unused, &library, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(library)
                                                                     : nullptr;
}

/// Zeros if it cannot be read.
template <class T>
T read_at(std::ifstream& file, std::uint64_t offset) {
    T value{};
    file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value);
    return file ? value : T{};
}

}  // namespace

Expected<Library> Library::open(const std::string& name) {
    Library library;
    library.handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread.
    if (library.handle_ == nullptr) return failure(Code::not_found, dlerror());
    return library;
}

void* Library::symbol(const char* name) const {
    const CoveredDriver* const covered = covered_driver;
    void* const own =
        covered != nullptr && covered->library.handle_ == handle_ ? covered->own_function(name) : nullptr;
    return own != nullptr ? own : dlsym(handle_, name);
}

void* host_symbol(const char* name) {
    if (void* found = dlsym(RTLD_DEFAULT, name)) return found;
    void* engine = dlopen("liblvrt.so", RTLD_LAZY | RTLD_NOLOAD);
    return engine != nullptr ? dlsym(engine, name) : nullptr;
}

// The table of sections is in the file alone.
std::span<const std::byte> device_code_beside(const void* function) {
    constexpr auto wanted = std::to_array(".nv_fatbin");
    const link_map* const library = library_at(function);
    if (library == nullptr) return {};
    std::ifstream file(*library->l_name != '\0' ? library->l_name : "/proc/self/exe", std::ios::binary);
    const auto header = read_at<ElfW(Ehdr)>(file, 0);
    const auto section = [&](std::size_t index) {
        return read_at<ElfW(Shdr)>(file, header.e_shoff + index * header.e_shentsize);
    };
    const std::uint64_t names = section(header.e_shstrndx).sh_offset;
    for (std::size_t index = 0; index != header.e_shnum; ++index) {
        const ElfW(Shdr) found = section(index);
        if (read_at<std::array<char, wanted.size()>>(file, names + found.sh_name) != wanted) continue;
        const auto* const start = reinterpret_cast<const std::byte*>(library->l_addr + found.sh_addr);
        // The file may have been replaced since it was loaded.
        if (library_at(start) == library && library_at(start + found.sh_size - 1) == library)
            return {start, found.sh_size};
    }
    return {};
}

// Any call through a thunk does it, and this one is harmless to a driver that has none.
void start_shim(bool may_load) {
    void* const driver = dlopen(driver_name, may_load ? RTLD_LAZY : RTLD_LAZY | RTLD_NOLOAD);
    void* const function = driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr;
    int version = 0;
    if (function != nullptr) reinterpret_cast<int (*)(int*)>(function)(&version);
}

std::string cuda_driver_name() {
    if (covered_driver == nullptr) start_shim(true);
    const CoveredDriver* const covered = covered_driver;
    return covered != nullptr ? covered->path : driver_name;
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
