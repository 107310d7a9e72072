#include <bit>
#include <utility>

#include "capture.hpp"
#include "context.hpp"
#include "stream.hpp"

using namespace sluice::host;

namespace {

Context& named_or_current(CUcontext handle) {
    Context* context = handle ? &context_of(handle) : top_context();
    require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    return *context;
}

CUresult get_device(CUdevice* device, CUcontext handle) {
    return entry([&](Lock&) { required(device) = named_or_current(handle).device(); });
}

CUresult synchronize_context(CUcontext handle) {
    return entry([&](Lock& lock) {
        const Context& context = named_or_current(handle);
        require_no_capture_in(context);
        Points points;
        for (const auto& stream : context.busy_streams) points.push_back({stream, stream->submitted});
        synchronize(lock, context, points);
    });
}

std::size_t& limit_value(Context& context, CUlimit limit) {
    const auto found = context.limit_values.find(limit);
    require(found != context.limit_values.end(), CUDA_ERROR_UNSUPPORTED_LIMIT);
    return found->second;
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
    return entry([&](Lock& lock) {
        Context& context = context_of(device);
        required(handle) = context.handle();
        context.retain(lock);
    });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return entry([&](Lock& lock) { context_of(device).release(lock); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    return entry([&](Lock& lock) { context_of(device).reset(lock); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
    return entry([&](Lock&) {
        const Context& context = context_of(device);
        required(flags) = context.flags;
        required(active) = context.active ? 1 : 0;
    });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
    return entry([&](Lock&) {
        require((flags & ~unsigned{CU_CTX_FLAGS_MASK}) == 0);
        require(std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
        context_of(device).flags = flags;
    });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
    return entry([&](Lock&) { push_context(context_of(handle)); });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
    return entry([&](Lock&) {
        Context* popped = pop_context();
        require(popped != nullptr, CUDA_ERROR_INVALID_CONTEXT);
        if (handle) *handle = popped->handle();
    });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
    return entry([&](Lock&) {
        Context* context = handle ? &context_of(handle) : nullptr;
        pop_context();
        if (context) push_context(*context);
    });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
    return entry([&](Lock&) {
        Context* context = top_context();
        required(handle) = context ? context->handle() : nullptr;
    });
}

CUresult cuCtxGetDevice(CUdevice* device) { return get_device(device, nullptr); }

CUresult cuCtxGetFlags(unsigned* flags) {
    return entry([&](Lock&) { required(flags) = current_context().flags; });
}

// As on a GPU, a fault leaves the id readable.
CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
    return entry([&](Lock&) {
        const Context& context = named_or_current(handle);
        require(context.active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
        required(id) = context.id;
    });
}

CUresult cuCtxSynchronize() { return synchronize_context(nullptr); }

#if CUDA_VERSION >= 13000
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) { return get_device(device, handle); }

CUresult cuCtxSynchronize_v2(CUcontext handle) { return synchronize_context(handle); }
#endif

CUresult cuCtxGetLimit(std::size_t* value, CUlimit limit) {
    return entry([&](Lock&) { required(value) = limit_value(current_context(), limit); });
}

// Resizing the stack or a heap waits for the device, as on a GPU.
CUresult cuCtxSetLimit(CUlimit limit, std::size_t value) {
    return entry([&](Lock& lock) {
        Context& context = current_context();
        if (std::exchange(limit_value(context, limit), value) != value) context.quiesce(lock);
    });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    return entry([&](Lock&) {
        current_context();
        if (least) *least = 0;
        if (greatest) *greatest = limits::highest_priority;
    });
}
