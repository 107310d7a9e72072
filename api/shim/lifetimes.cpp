// Calls that begin or end work, streams, captures and contexts.
#include <map>

#include "../c/shim_hooks.hpp"
#include "kernels.hpp"
#include "late_failures.hpp"
#include "routing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"
#include "startup.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

/// The application's holds on each primary context, as far as they have been seen.
int change_holds(CUdevice device, int change) {
    static std::mutex mutex;
    static auto* const holds = new std::map<CUdevice, int>;
    const std::lock_guard lock(mutex);
    int& count = (*holds)[device];
    return count = std::max(count + change, 0);
}

void forget_workers() {
    forget_kernels();
    drop_workers();
    forget_events();
}

void forget_everything(Call& call) {
    go_direct(call);
    forget_workers();
}

void let_go_of(Call& call, CUdevice device) {
    const NoStarts barred;
    forget_everything(call);
    forget_context(nullptr, device);
    runtime::Process* process = runtime::process_if_started();
    if (process == nullptr || runtime::is_exiting || device < 0 || device >= process->driver.devices) return;
    // A thread that has a raw stream would be waiting for itself.
    std::ignore = process->workers.give_up(device, runtime::has_raw_stream() ? at_once : never);
}

/// The real call is always made: it also flushes what kernels have printed.
CUresult synchronize_whole(Call& call, CUcontext named) {
    go_direct(call);
    CUcontext context = named != nullptr ? named : real_driver().current();
    const std::shared_ptr<Gpu> gpu = find_gpu(context);
    const CUresult result =
        gpu ? gpu->credits.observe(nullptr, [&] { return call.forward(); }) : call.forward();
    return result == CUDA_SUCCESS ? take_late_failure(context, nullptr) : result;
}

}  // namespace

Status without_workers(const std::function<Status()>& release) {
    const NoStarts barred;
    forget_workers();
    return release();
}

Answer synchronize_stream(Call& call) {
    const Route route(call, call.argument<CUstream>(0), false);
    route.flush();
    if (route.stream == nullptr) return std::nullopt;
    Gpu& gpu = *route.stream->gpu;
    const CUresult result = gpu.credits.observe(route.stream, [&] { return call.forward(); });
    return result == CUDA_SUCCESS ? take_late_failure(gpu.context, route.handle) : result;
}

Answer synchronize_context(Call& call) { return synchronize_whole(call, nullptr); }
Answer synchronize_named_context(Call& call) { return synchronize_whole(call, call.argument<CUcontext>(0)); }

Answer create_stream(Call& call) {
    go_direct(call);
    const CUresult result = call.forward();
    if (result == CUDA_SUCCESS) admit_stream(*call.argument<CUstream*>(0));
    return result;
}

Answer destroy_stream(Call& call) {
    CUstream stream = call.stream(call.argument<CUstream>(0));
    go_direct(call);
    forget_stream(stream);
    // Before the handle can be another stream's. Nothing is queued on this one any more.
    note_capture(stream, false);
    return std::nullopt;
}

/// A graph's nodes would not get the stream's attributes.
Answer set_stream_attribute(Call& call) {
    go_direct(call);
    exclude_stream(call.stream(call.argument<CUstream>(0)));
    return std::nullopt;
}

Answer begin_capture(Call& call) {
    CUstream stream = call.stream(call.argument<CUstream>(0));
    const bool was_capturing = !note_capture(stream, true);
    ReadSection::synchronize();
    Credits::await_questions();
    go_direct(call);
    // A way to begin that is newer than Sluice may have more arguments than any today.
    const CUresult result = call.forward<12>();
    if (result != CUDA_SUCCESS && !was_capturing) note_capture(stream, false);
    return result;
}

Answer end_capture(Call& call) {
    go_direct(call);
    const CUresult result = call.forward();
    // Any other failure may have left the capture going, and staying direct is always right.
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
        note_capture(call.stream(call.argument<CUstream>(0)), false);
    }
    return result;
}

Answer retain_primary(Call& call) {
    const CUresult result = call.forward();
    if (result == CUDA_SUCCESS) change_holds(call.argument<CUdevice>(1), 1);
    return result;
}

Answer release_primary(Call& call) {
    const auto device = call.argument<CUdevice>(0);
    if (change_holds(device, -1) > 0) return go_direct(call);
    // The worker's hold must not keep the context alive, unless clients of the interface may be using it.
    if (runtime::has_had_clients) {
        forget_everything(call);
        forget_context(nullptr, device);
    } else {
        let_go_of(call, device);
    }
    return std::nullopt;
}

Answer reset_primary(Call& call) {
    let_go_of(call, call.argument<CUdevice>(0));
    return std::nullopt;
}

Answer destroy_context(Call& call) {
    forget_everything(call);
    if (auto* const context = call.argument<CUcontext>(0)) forget_context(context, CU_DEVICE_INVALID);
    forget_chosen_context(call.argument<CUcontext>(0));
    return std::nullopt;
}

}  // namespace sluice::shim
