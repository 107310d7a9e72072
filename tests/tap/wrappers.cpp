#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <dlfcn.h>

#include <cstdlib>

#include "calls.hpp"
#include "rules.hpp"
#include "tap.hpp"

namespace sluice::tap {
namespace {

#define SLUICE_TAP_VERSION(member, name, version) version,
constexpr std::array versions{SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_TAP_VERSION)};

struct RealDriver {
    RealDriver() {
        const char* path = std::getenv("SLUICE_TAP_DRIVER");  // NOLINT(concurrency-mt-unsafe): read once
        void* library = dlopen(path && *path ? path : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
        if (!library) return;
        get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
        get_version = reinterpret_cast<PFN_cuDriverGetVersion_v2020>(dlsym(library, "cuDriverGetVersion"));
        for (std::size_t i = 0; i != function_count; ++i)
            functions[i] = address(function_names[i].data(), versions[i]);
    }

    [[nodiscard]] void* address(const char* name, int version) const {
        void* found = nullptr;
        const bool answered =
            get_address &&
            get_address(name, &found, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS;
        return answered ? found : nullptr;
    }

    PFN_cuGetProcAddress_v12000 get_address = nullptr;
    PFN_cuDriverGetVersion_v2020 get_version = nullptr;
    std::array<void*, function_count> functions{};
};

const RealDriver& real_driver() {
    static const RealDriver driver;
    return driver;
}

template <std::size_t function, class Pointer>
struct Wrapper;

template <std::size_t function, class... Arguments>
struct Wrapper<function, CUresult (*)(Arguments...)> {
    static CUresult call(Arguments... arguments) {
        const Call counted(function);
        if (const auto injected = apply_rules(function)) return *injected;
        return counted.note(
            reinterpret_cast<CUresult (*)(Arguments...)>(real_driver().functions[function])(arguments...));
    }
};

void* wrapper_of(std::size_t function) {
#define SLUICE_TAP_WRAPPER(member, name, version) \
    reinterpret_cast<void*>(Wrapper<index_of(#name), PFN_##name##_v##version>::call),
    static const std::array wrappers{SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_TAP_WRAPPER)};
    return wrappers[function];
}

}  // namespace

void* real_address(const char* name, int version) { return real_driver().address(name, version); }

}  // namespace sluice::tap

using namespace sluice::tap;

CUresult cuDriverGetVersion(int* version) {
    const RealDriver& driver = real_driver();
    return driver.get_version ? driver.get_version(version) : CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
}

CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
    const RealDriver& driver = real_driver();
    if (!driver.get_address) return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
    const CUresult result = driver.get_address(name, address, version, flags, status);
    if (result != CUDA_SUCCESS || !*address) return result;

    // Another version or stream flag can select a function of another signature, which no wrapper fits.
    const std::size_t function = index_of(name);
    if (function != function_count &&
        (version == versions[function] || *address == driver.functions[function]))
        *address = wrapper_of(function);
    return CUDA_SUCCESS;
}
