#include "copy_resources.hpp"

#include "../c/shim_hooks.hpp"
#include "pacing.hpp"
#include "runtime/process/lifecycle.hpp"
#include "workers/base/platform/process.hpp"
#include "workers/issue/graphs/graph.hpp"

namespace sluice::shim {
namespace {

/// Such a tool must see the program's own copies and frees.
bool is_under_tool() {
    return !platform::variables_with_prefix("NV_SANITIZER").empty() ||
           !platform::variable("CUDA_INJECTION64_PATH").empty();
}

/// A process's first graph takes the driver as long as many others.
void warm_up(const Driver& driver, const CopyKernels& kernels) {
    const ir::Launch nothing = kernels.empty_launch();
    const std::array run{&nothing};
    const std::unique_ptr<Graph> graph = Graph::build(driver, {ir::Node(nothing)});
    if (graph) graph->issue(driver, run, CU_STREAM_LEGACY);
    driver.stream_synchronize(CU_STREAM_LEGACY);
}

}  // namespace

void make_copy_resources(Gpu& gpu, Worker& worker) {
    if (gpu_count != 1 || runtime::has_had_clients || has_profiler || is_under_tool()) return;
    const Driver& driver = *worker.context().driver;
    worker.copy_kernels.load(worker.context());
    if (!worker.copy_kernels.is_ready()) return;
    auto resources = std::make_unique<CopyResources>();
    for (CUevent& event : resources->events) {
        if (driver.event_create(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return;
    }
    void* staging = nullptr;
    constexpr std::size_t staging_bytes = CopyResources::pieces * CopyResources::piece_bytes;
    if (driver.host_allocate(&staging, staging_bytes + CopyResources::upload_bytes, 0) != CUDA_SUCCESS)
        return;
    resources->staging = static_cast<std::byte*>(staging);
    resources->uploads = resources->staging + staging_bytes;
    resources->may_poll = driver.attribute(gpu.device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0;
    if (!driver.is_host) warm_up(driver, worker.copy_kernels);
    gpu.copy_resources_owner = std::move(resources);
    gpu.copy_resources = gpu.copy_resources_owner.get();
}

[[gnu::hot]] CopyResources* copy_resources_of(const Gpu& gpu) {
    return has_profiler || is_exiting || is_capturing() ? nullptr : gpu.copy_resources.load();
}

[[gnu::hot]] bool is_private(const Gpu& gpu) {
    return copy_resources_of(gpu) != nullptr && gpu_count == 1 && !shares_memory && !runtime::has_had_clients;
}

[[gnu::hot]] bool runs_alone(const Stream& stream) {
    return stream.is_known && stream.kind != StreamKind::non_blocking && is_private(*stream.gpu) &&
           stream.gpu->other_streams == (stream.kind == StreamKind::legacy ? 0U : 1U) &&
           !stream.gpu->credits.has_strays();
}

void await_reads() {
    for (const auto& gpu : all_gpus()) {
        if (CopyResources* const resources = gpu->copy_resources)
            const std::lock_guard lock(resources->reading);
    }
}

void end_solitude() {
    ReadSection::synchronize();
    flush_all();
    // Blocking uploads would have arrived by now. They began on an idle stream, but a kernel that never ends
    // may follow them.
    constexpr std::chrono::microseconds time_to_arrive{500};
    for (const auto& gpu : all_gpus()) {
        if (CopyResources* const resources = gpu->copy_resources;
            resources != nullptr && resources->has_uploaded.exchange(false))
            spin_until([&] { return !gpu->credits.is_working(); }, time_to_arrive);
    }
}

}  // namespace sluice::shim
