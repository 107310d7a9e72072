#include "treatments.hpp"

#include <dlfcn.h>

#include "allocations.hpp"
#include "routing.hpp"

namespace sluice::shim {
namespace {

/// A profiler credits a kernel to what the thread that launched it was doing.
Answer notice_profiler(Call& call) {
    Dl_info caller{};
    if (dladdr(call.return_address(), &caller) != 0 && std::strstr(caller.dli_fname, "libcupti") != nullptr)
        has_profiler = true;
    return std::nullopt;
}

Answer pass_through(Call& /*call*/) { return std::nullopt; }

/// It may hold its stream until other streams' work has run, or record or wait for events that they have
/// queued.
template <std::uint32_t Entries>
[[gnu::hot]] Answer on_stream(Call& call) {
    go_direct(call);
    return Route(call, call.named_stream(), false).forward(Entries);
}

Answer on_unknown_stream(Call& call) {
    go_direct(call);
    // The stream may be any context's, so the current one has to be among them.
    std::ignore = hold_stream(real_driver().current(), CU_STREAM_LEGACY);
    const std::vector<std::shared_ptr<Gpu>> gpus = all_gpus();
    for (const auto& gpu : gpus) gpu->credits.begin_direct(all_entries);
    const CUresult result = call.forward();
    for (const auto& gpu : gpus) gpu->credits.end_direct(nullptr, all_entries);
    return result;
}

constexpr Row query(std::string_view pattern) { return {pattern, pass_through, {}, Shortcut::always}; }

constexpr Row small(std::string_view pattern, Signature signature = {}, std::uint8_t stream = 0) {
    return {pattern, on_stream<entries_of_small_call>, signature, Shortcut::ends_run_on_stream, stream};
}

constexpr Row of_unknown_size(std::string_view pattern, Signature signature = {}, std::uint8_t stream = 0) {
    return {pattern, on_stream<all_entries>, signature, Shortcut::never, stream};
}

/// The first match counts.
constexpr Row other_table[] = {
    // Pure queries, whose answers no queued command can change.
    {"cuDeviceGetGraphMemAttribute", go_direct},
    // Only a launch that goes direct, a function's first, can raise the stack limit.
    query("cuCtxGet*"),
    query("cuDeviceGet*"),
    query("cuDevicePrimaryCtxGetState"),
    query("cuDeviceCanAccessPeer"),
    query("cuDeviceTotalMem"),
    query("cuDriverGetVersion"),
    query("cuGetError*"),
    {"cuGetExportTable", notice_profiler},
    query("cuInit"),
    query("cuKernelGetName"),
    query("cuFuncGetName"),
    query("cuMemGetAddressRange"),
    query("cuMemHostGet*"),
    query("cuStreamGet*"),
    query("cuStreamIsCapturing"),
    query("cuTensorMapEncode*"),
    query("cuThreadExchangeStreamCaptureMode"),

    // All else that can take entries of a hardware queue.
    small("cuLaunchHostFunc"),
    small("cuStreamAddCallback"),
    small("cuStreamWaitValue*"),
    small("cuStreamWriteValue*"),
    small("cuStreamAttachMemAsync"),
    small("cuMemAllocAsync", {11020, "cuMemAllocAsync"}, 2),
    small("cuMemAllocFromPoolAsync", {11020, "cuMemAllocFromPoolAsync"}, 3),
    small("cuMemsetD2D8Async", {3020, "cuMemsetD2D8Async"}, 5),
    small("cuMemsetD2D16Async", {3020, "cuMemsetD2D16Async"}, 5),
    small("cuMemsetD2D32Async", {3020, "cuMemsetD2D32Async"}, 5),

    of_unknown_size("cuMemcpyPeerAsync", {4000, "cuMemcpyPeerAsync"}, 5),
    of_unknown_size("cuLaunchCooperativeKernel", {9000, "cuLaunchCooperativeKernel"}, 8),
    of_unknown_size("cuGraphLaunch", {10000, "cuGraphLaunch"}, 1),
    of_unknown_size("cuGraphUpload", {11010, "cuGraphUpload"}, 1),
    of_unknown_size("cuStreamBatchMemOp"),
    {"*Async*", on_unknown_stream},
    {"*Launch*", on_unknown_stream},
    {"cuCtxRecordEvent", on_unknown_stream},
    {"cuCtxWaitEvent", on_unknown_stream},
    {"cuGraphicsMap*", on_unknown_stream},
    {"cuGraphicsUnmap*", on_unknown_stream},
    {"cuStream*", on_unknown_stream},
    of_unknown_size("cuMemcpy2D*", {}, default_stream),
    of_unknown_size("cuMemcpy3D*", {}, default_stream),
    small("cuMemcpy*", {}, default_stream),
    small("cuMemset*", {}, default_stream),
    {"cu*", go_direct, {}, Shortcut::ends_run},
};

}  // namespace

bool Row::matches(std::string_view name) const {
    if (!pattern.ends_with('*')) return name == pattern;
    const std::string_view start = pattern.substr(0, pattern.size() - 1);
    return start.starts_with('*') ? name.find(start.substr(1)) != std::string_view::npos
                                  : name.starts_with(start);
}

Hook choose_hook(Site& site, const std::function<bool(const Signature&)>& has) {
    site.guard = guard_for(site.name);
    site.may_allocate = may_allocate(site.name);
    for (const auto rows :
         {launch_rows, copy_rows, fill_rows, allocation_rows, sharing_rows, event_rows, dispatch_rows,
          lifetime_rows, module_rows, kernel_rows, std::span<const Row>(other_table)}) {
        for (const Row& row : rows) {
            if (!row.matches(site.name) || (row.signature.version != 0 && !has(row.signature))) continue;
            site.stream_argument = row.stream_argument;
            site.shortcut =
                row.shortcut == Shortcut::always && site.guard != nullptr ? Shortcut::never : row.shortcut;
            return row.hook;
        }
    }
    return go_direct;
}

}  // namespace sluice::shim
