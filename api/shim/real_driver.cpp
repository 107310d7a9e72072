#include "real_driver.hpp"

#include <cstring>
#include <mutex>
#include <set>

#include "runtime/process/settings.hpp"
#include "workers/base/log.hpp"

namespace sluice::shim {
namespace {

const sluice_front* the_front = nullptr;

/// A stand-in lists a function twice, and the later entry is from the driver's own table.
void* own_function(const char* name) {
    for (std::size_t index = the_front->count; index-- != 0;) {
        if (std::strcmp(the_front->functions[index].name, name) == 0)
            return the_front->functions[index].address;
    }
    return nullptr;
}

Status fill(RealDriver& real) {
    SLUICE_TRY(real.fill_from(own_function));
    const char* missing = nullptr;
    const auto find = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(own_function(name));
        if (function == nullptr) missing = name;
    };
    find(real.get_address, "cuGetProcAddress_v2");
    find(real.get_device, "cuCtxGetDevice");
    find(real.primary_state, "cuDevicePrimaryCtxGetState");
    find(real.context_synchronize, "cuCtxSynchronize");
    find(real.event_synchronize, "cuEventSynchronize");
    find(real.free_memory, "cuMemGetInfo_v2");
    find(real.context_flags, "cuCtxGetFlags");
    find(real.stream_flags, "cuStreamGetFlags");
    find(real.kernel_name, "cuKernelGetName");
    return missing == nullptr ? Status{} : failure(Code::no_driver, real.library, " lacks ", missing);
}

}  // namespace

Status open_real_driver(sluice_front& front) {
    the_front = &front;
    // Even with a bad setting, the application gets its driver.
    const std::string choice = runtime::chosen_driver();
    const char* const obstacle = front.open(choice == "cuda" ? nullptr : Driver::library_of(choice).c_str());
    if (obstacle != nullptr) return failure(Code::no_driver, obstacle);
    SLUICE_TRY(runtime::settings().status());
    runtime::has_shim_stood_aside = runtime::shim_mode == runtime::ShimMode::off;
    if (runtime::has_shim_stood_aside) return failure(Code::invalid_setting, "SLUICE_SHIM is off");
#ifndef SLUICE_SANITIZED
    if (platform::host_symbol("__tsan_init") != nullptr)
        return failure(Code::no_driver,
                       "ThreadSanitizer cannot see Sluice's atomics, and would report races");
#endif

    auto real = std::make_unique<RealDriver>();
    real->front = &front;
    real->library = front.driver;
    SLUICE_TRY(fill(*real));
    // Only now, so that a program can still unload a driver that does not work.
    SLUICE_LET(library, platform::Library::open(real->library));
    platform::covered_driver = new platform::CoveredDriver{real->library, library, own_function};
    opened_driver = real.release();
    return {};
}

Status check_routes() {
    // What lies behind a library that the user has named is that library's business.
    if (runtime::chosen_driver() != "cuda" || !real_driver().front->has_rival()) return {};
    return failure(Code::no_driver, "the process has another driver besides ", real_driver().library,
                   ", and calls to that one would overtake the queue");
}

void say_inactive(std::string_view reason) {
    static std::mutex mutex;
    static auto* const said = new std::set<std::string>;
    const std::lock_guard lock(mutex);
    if (said->emplace(reason).second) log::tell_user(text("the shim is not active: ", reason));
}

}  // namespace sluice::shim
