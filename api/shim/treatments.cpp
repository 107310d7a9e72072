#include "treatments.hpp"

#include <dlfcn.h>

#include "pacing.hpp"

namespace sluice::shim {
namespace {

struct Row {
    /// A name, in which a * at either end stands for any text.
    std::string_view pattern;
    Hook hook;
    /// Set if the hook reads the arguments by one signature.
    Signature signature = {};
    std::uint8_t stream_argument = 0;
};

/// A profiler credits a kernel to what the thread that launched it was doing.
Answer notice_profiler(Call& call) {
    Dl_info caller{};
    if (dladdr(call.return_address(), &caller) != 0 && std::strstr(caller.dli_fname, "libcupti") != nullptr)
        has_profiler = true;
    return std::nullopt;
}

bool matches(std::string_view pattern, std::string_view name) {
    if (!pattern.ends_with('*')) return name == pattern;
    pattern.remove_suffix(1);
    return pattern.starts_with('*') ? name.find(pattern.substr(1)) != std::string_view::npos
                                    : name.starts_with(pattern);
}

/// The first match counts. A hook with no signature reads no more than leading arguments that all versions
/// share.
constexpr Row rows[] = {
    {"cuLaunchKernel", launch, {4000, "cuLaunchKernel"}, 8},
    {"cuLaunchKernelEx", launch_configured, {11060, "cuLaunchKernelEx"}},
    {"cuMemcpyAsync", copy_unified, {4000, "cuMemcpyAsync"}, 3},
    {"cuMemcpyHtoDAsync", copy_to_device, {3020, "cuMemcpyHtoDAsync_v2"}, 3},
    {"cuMemcpyDtoHAsync", copy_to_host, {3020, "cuMemcpyDtoHAsync_v2"}, 3},
    {"cuMemcpyDtoDAsync", copy_on_device, {3020, "cuMemcpyDtoDAsync_v2"}, 3},
    {"cuMemsetD8Async", fill_8, {3020, "cuMemsetD8Async"}, 3},
    {"cuMemsetD16Async", fill_16, {3020, "cuMemsetD16Async"}, 3},
    {"cuMemsetD32Async", fill_32, {3020, "cuMemsetD32Async"}, 3},
    {"cuEventRecord", record_event, {2000, "cuEventRecord"}, 1},
    {"cuEventRecordWithFlags", record_event_with_flags, {11010, "cuEventRecordWithFlags"}, 1},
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
    {"cuGetExportTable", notice_profiler},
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

    // All else that can take entries of a hardware queue.
    {"cuLaunchHostFunc", on_stream},
    {"cuStreamAddCallback", on_stream},
    {"cuStreamWaitValue*", on_stream},
    {"cuStreamWriteValue*", on_stream},
    {"cuStreamAttachMemAsync", on_stream},
    {"cuMemFreeAsync", on_stream, {11020, "cuMemFreeAsync"}, 1},
    {"cuMemAllocAsync", on_stream, {11020, "cuMemAllocAsync"}, 2},
    {"cuMemAllocFromPoolAsync", on_stream, {11020, "cuMemAllocFromPoolAsync"}, 3},
    {"cuMemsetD2D8Async", on_stream, {3020, "cuMemsetD2D8Async"}, 5},
    {"cuMemsetD2D16Async", on_stream, {3020, "cuMemsetD2D16Async"}, 5},
    {"cuMemsetD2D32Async", on_stream, {3020, "cuMemsetD2D32Async"}, 5},
    {"cuMemcpy2DAsync", of_unknown_size, {3020, "cuMemcpy2DAsync_v2"}, 1},
    {"cuMemcpy3DAsync", of_unknown_size, {3020, "cuMemcpy3DAsync_v2"}, 1},
    {"cuMemcpyPeerAsync", of_unknown_size, {4000, "cuMemcpyPeerAsync"}, 5},
    {"cuLaunchCooperativeKernel", of_unknown_size, {9000, "cuLaunchCooperativeKernel"}, 8},
    {"cuGraphLaunch", of_unknown_size, {10000, "cuGraphLaunch"}, 1},
    {"cuGraphUpload", of_unknown_size, {11010, "cuGraphUpload"}, 1},
    {"cuStreamBatchMemOp", of_unknown_size},
    {"*Async*", on_unknown_stream},
    {"*Launch*", on_unknown_stream},
    {"cuCtxRecordEvent", on_unknown_stream},
    {"cuCtxWaitEvent", on_unknown_stream},
    {"cuGraphicsMap*", on_unknown_stream},
    {"cuGraphicsUnmap*", on_unknown_stream},
    {"cuStream*", on_unknown_stream},
    {"cuMemcpy2D*", of_unknown_size, {}, default_stream},
    {"cuMemcpy3D*", of_unknown_size, {}, default_stream},
    {"cuMemcpy*", on_stream, {}, default_stream},
    {"cuMemset*", on_stream, {}, default_stream},
};

Shortcut shortcut_of(Hook hook) {
    const auto is_among = [hook](std::initializer_list<Hook> hooks) {
        return std::ranges::count(hooks, hook) != 0;
    };
    if (hook == pass_through) return Shortcut::always;
    if (is_among({go_direct, synchronize_event})) return Shortcut::ends_run;
    if (hook == on_stream) return Shortcut::ends_run_on_stream;
    return is_among({launch, copy_unified, copy_to_device, copy_to_host, copy_on_device, fill_8, fill_16,
                     fill_32, wait_for_event, record_event, record_event_with_flags})
               ? Shortcut::extends_run_on_stream
               : Shortcut::never;
}

}  // namespace

Hook choose_hook(Site& site, const std::function<bool(const Signature&)>& has) {
    for (const auto& [pattern, hook, signature, stream_argument] : rows) {
        if (!matches(pattern, site.name) || (signature.version != 0 && !has(signature))) continue;
        site.stream_argument = stream_argument;
        site.shortcut = shortcut_of(hook);
        return hook;
    }
    site.shortcut = shortcut_of(go_direct);
    return go_direct;
}

Answer pass_through(Call& /*call*/) { return std::nullopt; }

}  // namespace sluice::shim
