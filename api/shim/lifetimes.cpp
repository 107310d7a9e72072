// Calls that begin or end work, streams, captures and contexts.
#include <map>

#include "../c/shim_hooks.hpp"
#include "kernels.hpp"
#include "routing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/waiting.hpp"
#include "startup.hpp"
#include "streams.hpp"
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
    flush_all();
    forget_kernels();
    drop_workers();
    forget_events();
}

Answer let_go_of(Call& /*call*/, CUdevice device) {
    const NoStarts barred;
    forget_workers();
    forget_context(nullptr, device);
    runtime::Process* process = runtime::process_if_started();
    if (process == nullptr || runtime::is_exiting || device < 0 || device >= process->driver.devices)
        return std::nullopt;
    // A thread that has a raw stream would be waiting for itself.
    std::ignore = process->workers.give_up(device, runtime::has_raw_stream() ? at_once : never);
    return std::nullopt;
}

/// The real call is always made: it also flushes what kernels have printed.
Answer synchronize_whole(Call& call, CUcontext named) {
    go_direct(call);
    CUcontext context = named != nullptr ? named : real_driver().current();
    const std::shared_ptr<Gpu> gpu = find_gpu(context);
    const CUresult result = Run::own().note_wait(
        gpu ? gpu->credits.observe(nullptr, [&] { return call.forward(); }) : call.forward());
    return result == CUDA_SUCCESS ? take_late_failure(context, nullptr) : result;
}

CUresult observe_stream(Route& route, const std::function<CUresult()>& observe) {
    CUresult result = route.wait(0, observe);
    if (result == CUDA_SUCCESS && route.stream != nullptr)
        result = take_late_failure(route.stream->gpu->context, route.handle);
    if (result == CUDA_SUCCESS && route.handle == CU_STREAM_PER_THREAD)
        result = Run::own().substitute.take_late_failure();
    return result;
}

Answer synchronize_stream(Call& call, CUstream given) {
    Route route(call, given, false);
    return observe_stream(route, [&] { return call.forward(); });
}

Answer query_stream(Call& call, CUstream given) {
    // Without the shim, a blocking copy would have ended by now.
    constexpr std::chrono::milliseconds time_to_write{50};
    Route route(call, given, false);
    const std::shared_ptr<Timeline> timeline =
        route.stream != nullptr ? route.stream->held_timeline() : nullptr;
    const bool is_writing = timeline && timeline->last_submitted() == route.stream->writes_through;
    return observe_stream(route, [&] {
        CUresult result = call.forward();
        if (is_writing && result == CUDA_ERROR_NOT_READY)
            spin_until([&] { return (result = call.forward()) != CUDA_ERROR_NOT_READY; }, time_to_write);
        return result;
    });
}

Answer synchronize_context(Call& call) { return synchronize_whole(call, nullptr); }

Answer create_stream(Call& call, CUstream* made) {
    go_direct(call);
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS) return result;
    admit_stream(*made);
    if (const auto gpu = find_gpu(real_driver().current());
        gpu && gpu->copy_resources != nullptr && gpu->other_streams <= 2)
        end_solitude();
    await_reads();
    return result;
}

Answer destroy_stream(Call& call, CUstream given) {
    CUstream stream = call.stream(given);
    go_direct(call);
    forget_stream(stream);
    // Before the handle can be another stream's. Nothing is queued on this one any more.
    note_capture(stream, false);
    return std::nullopt;
}

/// A graph's nodes would not get the stream's attributes.
Answer set_stream_attribute(Call& call, CUstream given) {
    go_direct(call);
    exclude_stream(call.stream(given));
    return std::nullopt;
}

Answer begin_capture(Call& call, CUstream given) {
    CUstream stream = call.stream(given);
    const bool was_capturing = !note_capture(stream, true);
    go_direct(call);
    if (const auto captured = hold_stream(real_driver().current(), stream)) expect_capture(*captured);
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS && !was_capturing) note_capture(stream, false);
    return result;
}

Answer end_capture(Call& call, CUstream given) {
    go_direct(call);
    const CUresult result = call.forward();
    // Any other failure may have left the capture going, and staying direct is always right.
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
        note_capture(call.stream(given), false);
    }
    return result;
}

Answer retain_primary(Call& call, CUcontext* context, CUdevice device) {
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS) return result;
    change_holds(device, 1);
    if (*context == real_driver().current()) start_worker(*hold_stream(*context, CU_STREAM_LEGACY)->gpu);
    return result;
}

Answer release_primary(Call& call, CUdevice device) {
    if (change_holds(device, -1) > 0) return go_direct(call);
    // The worker's hold must not keep the context alive, unless clients of the interface may be using it.
    if (!runtime::has_had_clients) return let_go_of(call, device);
    forget_workers();
    forget_context(nullptr, device);
    return std::nullopt;
}

Answer destroy_context(Call& /*call*/, CUcontext context) {
    forget_workers();
    if (context != nullptr) forget_context(context, CU_DEVICE_INVALID);
    forget_chosen_context(context);
    return std::nullopt;
}

constexpr Row lifetime_table[] = {
    {"cuStreamQuery", typed<query_stream>},
    {"cuStreamSynchronize", typed<synchronize_stream>},
    {"cuCtxSynchronize", synchronize_context, {2000, "cuCtxSynchronize"}},
    {"cuCtxSynchronize", typed<synchronize_whole>, {13000, "cuCtxSynchronize_v2"}},
    {"cuStreamCreate", typed<create_stream>},
    {"cuStreamCreateWithPriority", typed<create_stream>},
    {"cuStreamDestroy", typed<destroy_stream>},
    {"cuStreamSetAttribute", typed<set_stream_attribute>},
    {"cuStreamCopyAttributes", typed<set_stream_attribute>},
    {"cuStreamBegin*", typed<begin_capture>},
    {"cuStreamEndCapture*", typed<end_capture>},
    {"cuDevicePrimaryCtxRetain", typed<retain_primary>},
    {"cuDevicePrimaryCtxRelease", typed<release_primary>},
    {"cuDevicePrimaryCtxReset", typed<let_go_of>},
    {"cuCtxDestroy", typed<destroy_context>},
    {"cuCtxDetach", typed<destroy_context>},
    {"cuGreenCtxDestroy", typed<destroy_context>},
};

}  // namespace

constinit const std::span<const Row> lifetime_rows = lifetime_table;

void catch_up() { flush_all(); }

Status without_workers(const std::function<Status()>& release) {
    if (opened_driver == nullptr || runtime::is_exiting) return release();
    const NoStarts barred;
    forget_workers();
    return release();
}

}  // namespace sluice::shim
