#include "workers/driver/driver.hpp"

#include <array>

#include "workers/base/log.hpp"

namespace sluice {
namespace {

/// cuFuncGetParamInfo and cuModuleEnumerateFunctions came with this version.
constexpr int oldest_version = 12040;

constexpr std::string_view host_device_name = "Sluice host device";

std::string version_text(int version) { return text(version / 1000, ".", version % 1000 / 10); }

}  // namespace

Status ContextLife::ending() const {
    return failure(Code::device_lost, "CUDA device ", ordinal,
                   " has been reset, which ended all that was made on it: open a new client");
}

bool Driver::is_stale() const {
    if (life == nullptr) return false;
    if (life->is_over) return true;
    unsigned long long id = 0;
    const CUresult result = context_id(life->handle, &id);
    if (result == CUDA_SUCCESS ? id == life->id : result != CUDA_ERROR_CONTEXT_IS_DESTROYED) return false;
    life->is_over = true;
    return true;
}

bool Driver::has_been_reset() const {
    unsigned long long id = 0;
    return context_id(life->handle, &id) != CUDA_SUCCESS || id != life->id;
}

Status Driver::fill_from(const std::function<void*(const char*)>& symbol) {
    const auto get_version = reinterpret_cast<PFN_cuDriverGetVersion_v2020>(symbol("cuDriverGetVersion"));
    if (get_version == nullptr || get_version(&version) != CUDA_SUCCESS) {
        return failure(Code::no_driver, library, " is not a working CUDA driver");
    }
    const auto get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(symbol("cuGetProcAddress_v2"));
    if (version < oldest_version || get_address == nullptr) {
        return failure(Code::no_driver, library, " supports CUDA ", version_text(version),
                       ", but Sluice needs ", version_text(oldest_version), " or later: update the driver");
    }

    const char* missing = nullptr;
    const auto find = [&](const char* name, int signature) {
        void* address = nullptr;
        CUdriverProcAddressQueryResult found{};
        const CUresult result =
            get_address(name, &address, signature, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found);
        if (result != CUDA_SUCCESS) address = nullptr;
        if (address == nullptr) missing = name;
        return address;
    };
#define SLUICE_FIND(member, name, version) \
    member = reinterpret_cast<PFN_##name##_v##version>(find(#name, version));
    SLUICE_DRIVER_ENTRY_POINTS(SLUICE_FIND)
    if (missing != nullptr) return failure(Code::no_driver, library, " lacks ", missing);
    SLUICE_OPTIONAL_DRIVER_ENTRY_POINTS(SLUICE_FIND)
#undef SLUICE_FIND
    return {};
}

std::string Driver::library_of(const std::string& choice) {
    if (choice == "cuda") return platform::cuda_driver_name();
    return choice == "host" ? platform::host_driver_name() : choice;
}

Expected<Driver> Driver::load(const std::string& choice) {
    // A stand-in does nothing if it finds that the driver was loaded before it could cover it.
    platform::start_shim(false);
    Driver driver;
    driver.library = library_of(choice);

    auto library = platform::Library::open(driver.library);
    if (!library.ok()) {
        return failure(Code::no_driver, "no CUDA driver could be loaded (", library.status().message(),
                       "): install NVIDIA's, or set SLUICE_DRIVER=host to run on the CPU");
    }
    SLUICE_TRY(driver.fill_from([&](const char* name) { return library->symbol(name); }));

    CUresult result = driver.init(0);
    if (result == CUDA_SUCCESS) result = driver.device_count(&driver.devices);
    if (result == CUDA_SUCCESS && driver.devices == 0) result = CUDA_ERROR_NO_DEVICE;
    if (result != CUDA_SUCCESS) {
        return failure(result == CUDA_ERROR_NO_DEVICE ? Code::no_device : Code::no_driver,
                       driver.check(result, text("starting the driver ", driver.library)).message());
    }
    driver.is_host = driver.name_of(0).starts_with(host_device_name);
    log::write(log::Level::info, "loaded ", driver.library, ": CUDA ", version_text(driver.version), ", ",
               driver.devices, " devices");
    return driver;
}

PointerFacts Driver::facts_of(CUdeviceptr address) const {
    PointerFacts facts;
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
                          CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, attributes.size()> values{&facts.type,    &facts.is_managed, &facts.ordinal,
                                                &facts.context, &facts.start,      &facts.size};
    facts.result = pointer_attributes(attributes.size(), attributes.data(), values.data(), address);
    return facts;
}

std::string Driver::name_of(int ordinal) const {
    std::array<char, 256> name{};
    CUdevice device = 0;
    if (device_get(&device, ordinal) == CUDA_SUCCESS) device_name(name.data(), name.size() - 1, device);
    return name.data();
}

Expected<std::size_t> Driver::memory_of(int ordinal) const {
    CUdevice device = 0;
    std::size_t bytes = 0;
    CUresult result = device_get(&device, ordinal);
    if (result == CUDA_SUCCESS) result = device_memory(&bytes, device);
    SLUICE_TRY(check(result, "reading the device's size"));
    return bytes;
}

int Driver::attribute(int ordinal, CUdevice_attribute which) const {
    CUdevice device = 0;
    int value = 0;
    if (device_get(&device, ordinal) != CUDA_SUCCESS) return 0;
    return device_attribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

int Driver::architecture_of(int ordinal) const {
    return 10 * attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

#if CUDA_VERSION >= 12080
bool Driver::can_batch_copies() const { return copy_batch_with_attributes != nullptr; }

CUresult Driver::copy_batch(std::span<CUdeviceptr> destinations, std::span<CUdeviceptr> sources,
                            std::span<std::size_t> sizes, CUstream stream) const {
    if (!can_batch_copies()) return CUDA_ERROR_NOT_SUPPORTED;
    if (destinations.size() != sizes.size() || sources.size() != sizes.size())
        return CUDA_ERROR_INVALID_VALUE;
    if (sizes.empty()) return CUDA_SUCCESS;
    CUmemcpyAttributes attributes{};
    attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    std::size_t first = 0;
    std::size_t failed = 0;
    return copy_batch_with_attributes(destinations.data(), sources.data(), sizes.data(), sizes.size(),
                                      &attributes, &first, 1, &failed, stream);
}
#else
bool Driver::can_batch_copies() const { return false; }

CUresult Driver::copy_batch(std::span<CUdeviceptr>, std::span<CUdeviceptr>, std::span<std::size_t>,
                            CUstream) const {
    return CUDA_ERROR_NOT_SUPPORTED;
}
#endif

Status Driver::explain(CUresult result, std::string_view what) const {
    Code code = Code::driver_error;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) code = Code::no_memory;
    if (is_fatal(result)) code = Code::device_lost;
    const char* name = nullptr;
    const char* meaning = nullptr;
    if (error_name(result, &name) != CUDA_SUCCESS || error_string(result, &meaning) != CUDA_SUCCESS) {
        return failure(code, what, ": CUDA error ", static_cast<int>(result));
    }
    return failure(code, what, ": ", name, " (", meaning, ")");
}

bool is_fatal(CUresult result) {
    switch (result) {
        case CUDA_ERROR_DEINITIALIZED:
        case CUDA_ERROR_ECC_UNCORRECTABLE:
        case CUDA_ERROR_NVLINK_UNCORRECTABLE:
        case CUDA_ERROR_ILLEGAL_ADDRESS:
        case CUDA_ERROR_LAUNCH_TIMEOUT:
        case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        case CUDA_ERROR_ASSERT:
        case CUDA_ERROR_HARDWARE_STACK_ERROR:
        case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        case CUDA_ERROR_MISALIGNED_ADDRESS:
        case CUDA_ERROR_INVALID_ADDRESS_SPACE:
        case CUDA_ERROR_INVALID_PC:
        case CUDA_ERROR_LAUNCH_FAILED:
        case CUDA_ERROR_EXTERNAL_DEVICE:
        case CUDA_ERROR_MPS_CLIENT_TERMINATED:
            return true;
        default:
            // CUDA_ERROR_CONTAINED and CUDA_ERROR_TENSOR_MEMORY_LEAK, which the oldest supported headers
            // lack.
            return static_cast<int>(result) == 226 || static_cast<int>(result) == 721;
    }
}

}  // namespace sluice
