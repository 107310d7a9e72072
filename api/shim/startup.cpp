#include "startup.hpp"

#include <cstdlib>

#include "pacing.hpp"
#include "report.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"

namespace sluice::shim {
namespace {

/// Starting a thread costs its starter as much as 20 launches, and slows it for a while after.
constexpr std::uint32_t calls_worth_a_worker = 256;

/// A flush always finishes, unless another thread's call has stalled the driver.
constexpr std::chrono::seconds exit_flush_time{10};

struct Starts {
    std::mutex mutex;
    std::thread latest;
    int bars = 0;
};

Starts& starts() {
    static auto* const instance = new Starts;
    return *instance;
}

/// The application was told that its calls had succeeded, and its exit handlers may read their results.
void flush_at_exit() {
    if (runtime::is_forked) return;
    {
        const std::lock_guard lock(starts().mutex);
        is_exiting = true;
        if (starts().latest.joinable()) starts().latest.join();
    }
    ReadSection::synchronize();
    flush_all(Clock::now() + exit_flush_time);
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): as the driver does
    return value != nullptr ? value : "";
}

/// The index of the device among Sluice's.
Expected<int> choose_device(CUdevice device) {
    if (const std::string_view blocking = variable("CUDA_LAUNCH_BLOCKING");
        !blocking.empty() && blocking != "0")
        return failure(Code::invalid_setting, "CUDA_LAUNCH_BLOCKING is set");
    if (variable("CUDA_DEVICE_MAX_CONNECTIONS") == "1") {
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

void start_worker(Gpu& gpu, int index) try {
    auto worker = runtime::process_if_started()->workers.worker(index, runtime::settings()->worker);
    if (!worker.ok()) return runtime::is_exiting ? void() : say_inactive(worker.status().message());
    include_in_report(*worker);
    gpu.worker_owner = *worker;
    gpu.worker = worker->get();
} catch (const std::exception&) {
    // With no memory or thread for a worker, the program runs as it would without the shim.
}

}  // namespace

void report_obstacles(const Gpu& gpu) {
    const Expected<int> index = choose_device(gpu.device);
    if (!index.ok() && !runtime::is_exiting) say_inactive(index.status().message());
}

void ask_for_worker(const std::shared_ptr<Gpu>& gpu, std::uint32_t calls) try {
    const bool is_forced = runtime::shim_mode == runtime::ShimMode::force;
    const std::uint32_t due = is_forced ? 1 : calls_worth_a_worker;
    if (gpu->wanted >= due) return;
    calls = std::clamp(calls, 1U, due);
    const std::uint32_t before = gpu->wanted.fetch_add(calls);
    if (before >= due || before + calls < due || !is_primary(*gpu) || spares_processor()) return;
    // On this thread, because it takes the loader's lock, which a thread that waits for the start may be
    // holding.
    Expected<int> index = choose_device(gpu->device);
    if (!index.ok()) return say_inactive(index.status().message());
    // Registered after the runtime's handler, which halts the workers, and after cudart's.
    [[maybe_unused]] static const int registered = std::atexit(flush_at_exit);

    const std::lock_guard lock(starts().mutex);
    if (starts().latest.joinable()) starts().latest.join();
    if (starts().bars > 0) gpu->wanted = 0;
    if (is_exiting || gpu->wanted < due || gpu->worker != nullptr) return;
    if (is_forced) return start_worker(*gpu, *index);
    starts().latest =
        platform::start_thread("sluice-start", [gpu, index = *index] { start_worker(*gpu, index); });
} catch (const std::system_error&) {
    // As above.
}

NoStarts::NoStarts() {
    const std::lock_guard lock(starts().mutex);
    if (starts().latest.joinable()) starts().latest.join();
    ++starts().bars;
}

NoStarts::~NoStarts() {
    const std::lock_guard lock(starts().mutex);
    --starts().bars;
}

void stop_using_worker(const NoStarts& /*barred*/, Gpu& gpu) {
    gpu.worker = nullptr;
    ReadSection::synchronize();
    gpu.worker_owner = nullptr;
    gpu.wanted = 0;
}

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
