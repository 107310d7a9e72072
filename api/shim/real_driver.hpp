#pragma once

#include <atomic>
#include <string_view>

#include "front/protocol.h"
#include "workers/driver/driver.hpp"

namespace sluice::shim {

/// The driver behind the shim. Opening it does not initialise it: when, and in which process, is up to the
/// application. Any thread may use it.
struct RealDriver : Driver {
    const sluice_front* front = nullptr;

    PFN_cuGetProcAddress_v12000 get_address = nullptr;
    PFN_cuCtxGetDevice_v2000 get_device = nullptr;
    PFN_cuDevicePrimaryCtxGetState_v7000 primary_state = nullptr;
    PFN_cuCtxSynchronize_v2000 context_synchronize = nullptr;
    PFN_cuEventSynchronize_v2000 event_synchronize = nullptr;
    PFN_cuMemGetInfo_v3020 free_memory = nullptr;
    PFN_cuCtxGetFlags_v7000 context_flags = nullptr;
    PFN_cuStreamGetFlags_v5050 stream_flags = nullptr;
    PFN_cuKernelGetName_v12030 kernel_name = nullptr;

    [[nodiscard]] CUcontext current() const {
        CUcontext context = nullptr;
        context_get_current(&context);
        return context;
    }
};

/// Null until the shim has started, and for good if it cannot.
inline std::atomic<const RealDriver*> opened_driver = nullptr;

inline const RealDriver& real_driver() { return *opened_driver; }

/// Makes an application's context current for a while.
class Entered {
public:
    explicit Entered(CUcontext context)
        : is_pushed_(real_driver().current() != context &&
                     real_driver().context_push(context) == CUDA_SUCCESS) {}
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() {
        CUcontext popped = nullptr;
        if (is_pushed_) real_driver().context_pop(&popped);
    }

private:
    const bool is_pushed_;
};

/// Sets `opened_driver`, or says why the shim cannot act. Call it once, while no other thread can use the
/// loader.
Status open_real_driver(sluice_front& front);

/// Fails unless every route to the driver leads through the shim.
Status check_routes();

/// Whoever loaded the shim has asked to hear if it does nothing. Each reason is given once.
void say_inactive(std::string_view reason);

}  // namespace sluice::shim
