#include "startup.hpp"

#include <cstdlib>

#include "pacing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"
#include "treatments.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::shim {
namespace {

/// A flush always finishes, unless another thread's call has stalled the driver.
constexpr std::chrono::seconds exit_flush_time{10};

std::mutex starting_mutex;
std::atomic<int> bars = 0;

/// The application was told that its calls had succeeded, and its exit handlers may read their results.
void finish_queueing() try {
    if (runtime::is_forked) return;
    if (runtime::has_had_clients) runtime::finish_before_exit();
    is_exiting = true;
    ReadSection::synchronize();
    Credits::await_questions();
    const Time deadline = Clock::now() + exit_flush_time;
    flush_all(deadline);
    for (const auto& gpu : all_gpus()) {
        const std::shared_ptr<Worker> worker = held_worker(*gpu);
        if (worker && (gpu->was_created || !runtime::has_had_clients))
            worker->halt({Code::closed, "the process is exiting"}, deadline);
    }
} catch (const std::bad_alloc&) {
    is_exiting = true;
}

/// The index of the device among Sluice's.
Expected<int> choose_device(CUdevice device) {
    if (const std::string blocking = platform::variable("CUDA_LAUNCH_BLOCKING");
        !blocking.empty() && blocking != "0")
        return failure(Code::invalid_setting, "CUDA_LAUNCH_BLOCKING is set");
    if (platform::variable("CUDA_DEVICE_MAX_CONNECTIONS") == "1") {
        return failure(Code::invalid_setting,
                       "CUDA_DEVICE_MAX_CONNECTIONS is 1, so kernels of all streams must start in the order "
                       "of the calls");
    }
    SLUICE_TRY(check_routes());
    SLUICE_LET(process, runtime::process());
    if (process->driver.launch != real_driver().launch) {
        return failure(Code::invalid_setting, "the driver setting names ", process->driver.library,
                       ", but the program has loaded ", real_driver().library);
    }
    for (int index = 0; index < process->workers.size(); ++index) {
        if (*process->workers.ordinal_of(index) == device) return index;
    }
    return failure(Code::invalid_setting, "SLUICE_DEVICES leaves out cuda:", device,
                   ", which the program uses");
}

void start(Gpu& gpu, Expected<int>& index, bool is_new) {
    if (!index.ok()) return say_inactive(index.status().message());
    if (!platform::has_several_cores() && !is_forced()) return;
    runtime::Process& process = *runtime::process_if_started();
    std::shared_ptr<GpuResources> own;
    auto worker = gpu.was_created ? Worker::start(process.driver, gpu.device, own, gpu.context)
                                  : process.workers.worker(*index);
    if (!worker.ok()) return say_inactive(worker.status().message());
    include_in_report(*worker);
    gpu.worker_owner = *worker;
    gpu.worker = worker->get();
    if (is_new) make_copy_resources(gpu, **worker);
}

}  // namespace

void start_worker(Gpu& gpu) {
    // The primary context may be current before it has begun.
    if (gpu.has_tried_worker || (!gpu.was_created && !is_primary(gpu))) return;
    // Before the lock, because it takes the loader's, which a thread that waits for this one may be holding.
    Expected<int> index = choose_device(gpu.device);
    const std::lock_guard lock(starting_mutex);
    const bool is_new = !std::exchange(gpu.has_begun, true);
    if (bars > 0 || is_exiting || runtime::is_exiting || gpu.has_tried_worker) return;
    try {
        start(gpu, index, is_new);
    } catch (const std::exception&) {
        // With no memory or thread for a worker, the program runs as it would without the shim.
    }
    // Only now, so that no other thread's kernel begins while its copy resources are being made.
    gpu.has_tried_worker = true;
}

void flush_at_exit() { [[maybe_unused]] static const int registered = std::atexit(finish_queueing); }

NoStarts::NoStarts() {
    const std::lock_guard lock(starting_mutex);
    ++bars;
}

NoStarts::~NoStarts() { --bars; }

bool is_primary(const Gpu& gpu) {
    unsigned flags = 0;
    int is_active = 0;
    if (real_driver().primary_state(gpu.device, &flags, &is_active) != CUDA_SUCCESS || is_active == 0)
        return false;
    PrimaryHold hold;
    auto primary = hold.retain(real_driver(), gpu.device);
    return primary.ok() && primary->handle == gpu.context;
}

bool spares_processor() {
    unsigned flags = 0;
    real_driver().context_flags(&flags);
    return (flags & (CU_CTX_SCHED_YIELD | CU_CTX_SCHED_BLOCKING_SYNC)) != 0;
}

}  // namespace sluice::shim
