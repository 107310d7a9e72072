#include "treatments.hpp"

#include "streams.hpp"

namespace sluice::shim {
namespace {

struct Row {
    /// A name, or with a final * the start of several.
    std::string_view pattern;
    Hook hook;
    /// Set if the hook reads the arguments by one signature.
    Signature signature = {};
};

/// The first match counts. A hook with no signature reads no more than leading arguments that all versions
/// share.
constexpr Row rows[] = {
    {"cuLaunchKernel", launch, {4000, "cuLaunchKernel"}},
    {"cuLaunchKernelEx", launch_configured, {11060, "cuLaunchKernelEx"}},
    {"cuMemcpyAsync", copy_unified, {4000, "cuMemcpyAsync"}},
    {"cuMemcpyHtoDAsync", copy_to_device, {3020, "cuMemcpyHtoDAsync_v2"}},
    {"cuMemcpyDtoHAsync", copy_to_host, {3020, "cuMemcpyDtoHAsync_v2"}},
    {"cuMemcpyDtoDAsync", copy_on_device, {3020, "cuMemcpyDtoDAsync_v2"}},
    {"cuMemsetD8Async", fill_8, {3020, "cuMemsetD8Async"}},
    {"cuMemsetD16Async", fill_16, {3020, "cuMemsetD16Async"}},
    {"cuMemsetD32Async", fill_32, {3020, "cuMemsetD32Async"}},
    {"cuEventRecord", record_event, {2000, "cuEventRecord"}},
    {"cuEventRecordWithFlags", record_event_with_flags, {11010, "cuEventRecordWithFlags"}},
    {"cuStreamWaitEvent", wait_for_event, {3020, "cuStreamWaitEvent"}},

    {"cuGetProcAddress", get_address},
    {"cuEventCreate", create_event},
    {"cuEventDestroy", destroy_event},
    {"cuEventQuery", query_event},
    {"cuEventSynchronize", synchronize_event},
    {"cuStreamQuery", synchronize_stream},
    {"cuStreamSynchronize", synchronize_stream},
    {"cuCtxSynchronize", synchronize_context, {2000, "cuCtxSynchronize"}},
    {"cuCtxSynchronize", synchronize_named_context, {13000, "cuCtxSynchronize_v2"}},
    {"cuStreamCreate", create_stream},
    {"cuStreamCreateWithPriority", create_stream},
    {"cuStreamDestroy", destroy_stream},
    {"cuStreamSetAttribute", set_stream_attribute},
    {"cuStreamCopyAttributes", set_stream_attribute},
    {"cuStreamBegin*", begin_capture},
    {"cuStreamEndCapture*", end_capture},
    {"cuDevicePrimaryCtxRetain", retain_primary},
    {"cuDevicePrimaryCtxRelease", release_primary},
    {"cuDevicePrimaryCtxReset", reset_primary},
    {"cuCtxDestroy", destroy_context},
    {"cuCtxDetach", destroy_context},
    {"cuGreenCtxDestroy", destroy_context},
    {"cuCtxCreate", choose_context},
    {"cuCtxSetCurrent", choose_context},
    {"cuCtxPushCurrent", choose_context},
    {"cuCtxPopCurrent", choose_context},

    {"cuModuleLoad", load_module_file},
    {"cuLibraryLoadFromFile", load_module_file},
    {"cuModuleLoadData", load_module},
    {"cuModuleLoadDataEx", load_module},
    {"cuModuleLoadFatBinary", load_module},
    {"cuLibraryLoadData", load_module},
    {"cuModuleGetTexRef", find_texture},
    {"cuModuleGetSurfRef", find_texture},
    {"cuFuncSetAttribute", set_function_attribute},
    {"cuKernelSetAttribute", set_kernel_attribute},
    {"cuFuncSetCacheConfig", set_cache_preference},
    {"cuKernelSetCacheConfig", set_cache_preference},
    {"cuCtxSetLimit", set_limit},
    {"cuFuncSet*", invalidate_kernels},
    {"cuKernelSet*", invalidate_kernels},
    {"cuCtxSet*", invalidate_kernels},
    {"cuModuleUnload", invalidate_kernels},
    {"cuLibraryUnload", invalidate_kernels},
    {"cuKernelGetFunction", query_function_at_1},
    {"cuOccupancyMaxActive*", query_function_at_1},
    {"cuOccupancyAvailable*", query_function_at_1},
    {"cuFuncGetAttribute", query_function_at_2},
    {"cuKernelGetAttribute", query_function_at_2},
    {"cuOccupancyMaxPotentialBlockSize*", query_function_at_2},

    // Pure queries, whose answers no queued command can change.
    {"cuDeviceGetGraphMemAttribute", go_direct},
    // Only a launch that goes direct, a function's first, can raise the stack limit.
    {"cuCtxGet*", pass_through},
    {"cuDeviceGet*", pass_through},
    {"cuDevicePrimaryCtxGetState", pass_through},
    {"cuDeviceCanAccessPeer", pass_through},
    {"cuDeviceTotalMem", pass_through},
    {"cuDriverGetVersion", pass_through},
    {"cuGetError*", pass_through},
    {"cuGetExportTable", pass_through},
    {"cuInit", pass_through},
    {"cuKernelGetName", pass_through},
    {"cuFuncGetName", pass_through},
    {"cuPointerGetAttribute*", pass_through},
    {"cuMemGetAddressRange", pass_through},
    {"cuMemHostGet*", pass_through},
    {"cuStreamGet*", pass_through},
    {"cuStreamIsCapturing", pass_through},
    {"cuTensorMapEncode*", pass_through},
    {"cuThreadExchangeStreamCaptureMode", pass_through},
};

}  // namespace

Hook hook_of(std::string_view name, const std::function<bool(const Signature&)>& has) {
    for (const auto& [pattern, hook, signature] : rows) {
        const bool is_prefix = pattern.ends_with('*');
        const bool matches =
            is_prefix ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
        if (matches && (signature.version == 0 || has(signature))) return hook;
    }
    return go_direct;
}

Answer pass_through(Call& /*call*/) { return std::nullopt; }

Answer go_direct(Call& call) {
    end_streak();
    drain(call.site);
    return std::nullopt;
}

}  // namespace sluice::shim
