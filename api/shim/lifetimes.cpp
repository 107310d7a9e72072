// Calls that begin or end work, streams, captures and contexts.
#include <map>

#include "../c/shim_hooks.hpp"
#include "kernels.hpp"
#include "late_failures.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/waiting.hpp"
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

void forget_everything(Call& call) {
    go_direct(call);
    forget_workers();
}

void let_go_of(Call& call, CUdevice device) {
    forget_everything(call);
    runtime::Process* process = runtime::process_if_started();
    if (process == nullptr || runtime::is_exiting || device < 0 || device >= process->driver.devices) return;
    // A thread that has a raw stream would be waiting for itself.
    std::ignore = process->workers.give_up(device, runtime::has_raw_stream() ? at_once : never);
}

/// The real call is always made: it also flushes what kernels have printed.
CUresult synchronize(Call& call, CUstream stream, CUcontext named = nullptr) {
    go_direct(call);
    CUresult result = call.forward();
    if (result != CUDA_SUCCESS) return result;
    CUcontext context = named != nullptr ? named : real_driver().current();
    const bool is_contextual = stream == nullptr || stream == CU_STREAM_LEGACY;
    for_each_room(stream, [&](Room& room) {
        if (is_contextual && room.timeline->worker().context().handle != context) return;
        room.note_idle();
        if (result == CUDA_SUCCESS) result = room.timeline->take_refusal(no_number);
    });
    return result == CUDA_SUCCESS ? take_late_failure(context, stream) : result;
}

}  // namespace

void forget_workers() {
    forget_kernels();
    forget_streams();
    forget_events();
}

Answer synchronize_stream(Call& call) { return synchronize(call, call.stream(call.argument<CUstream>(0))); }
Answer synchronize_context(Call& call) { return synchronize(call, nullptr); }
Answer synchronize_named_context(Call& call) {
    return synchronize(call, nullptr, call.argument<CUcontext>(0));
}

Answer create_stream(Call& call) {
    go_direct(call);
    const CUresult result = call.forward();
    if (result == CUDA_SUCCESS) admit_stream(*call.argument<CUstream*>(0));
    return result;
}

Answer destroy_stream(Call& call) {
    CUstream stream = call.stream(call.argument<CUstream>(0));
    go_direct(call);
    exclude_stream(stream);
    const CUresult result = call.forward();
    if (result == CUDA_SUCCESS) note_capture(stream, false);
    return result;
}

/// A chain's nodes would not get the stream's attributes.
Answer set_stream_attribute(Call& call) {
    go_direct(call);
    exclude_stream(call.stream(call.argument<CUstream>(0)));
    return std::nullopt;
}

Answer begin_capture(Call& call) {
    CUstream stream = call.stream(call.argument<CUstream>(0));
    const bool was_capturing = !note_capture(stream, true);
    Section::wait_out();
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
    exclude_streams_of(device);
    // The worker's hold must not keep the context alive, unless clients of the interface may be using it.
    if (runtime::has_had_clients) return go_direct(call);
    let_go_of(call, device);
    return std::nullopt;
}

Answer reset_primary(Call& call) {
    const auto device = call.argument<CUdevice>(0);
    exclude_streams_of(device);
    let_go_of(call, device);
    return std::nullopt;
}

Answer destroy_context(Call& call) {
    forget_everything(call);
    forget_chosen_context(call.argument<CUcontext>(0));
    return std::nullopt;
}

}  // namespace sluice::shim
