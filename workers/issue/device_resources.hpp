#pragma once

#include "workers/issue/copy_kernels/run_copier.hpp"
#include "workers/issue/graphs/graph_store.hpp"
#include "workers/issue/queue_credits.hpp"
#include "workers/issue/releaser.hpp"
#include "workers/issue/timestamps.hpp"
#include "workers/stream/timeline.hpp"

namespace sluice {

/// What all workers of one GPU have in common.
struct GpuResources {
    explicit GpuResources(const Context& context) : releaser(context) {}

    Releaser releaser;
    QueueCredits credits;
};

/// What the issuers of one worker's streams share. Any of them may use it.
struct DeviceResources {
    DeviceResources(const Context& context, GpuResources& gpu, Doorbell& bell, RunCopier& copier_of_runs,
                    Timestamps& times)
        : driver(*context.driver),
          doorbell(bell),
          run_copier(copier_of_runs),
          timestamps(times),
          releaser(gpu.releaser),
          credits(gpu.credits),
          graphs(context, bell, releaser) {}

    const Driver& driver;
    Doorbell& doorbell;
    RunCopier& run_copier;
    Timestamps& timestamps;
    Releaser& releaser;
    QueueCredits& credits;
    /// The first result that showed the context to be dead.
    std::atomic<CUresult> fault = CUDA_SUCCESS;
    /// Set once no more is to be heard from the GPU. Commands then end without a driver call.
    std::atomic<bool> has_ended = false;
    /// Set while several streams are waiting for the worker, so that none gets a very long turn.
    std::atomic<bool> is_crowded = false;

    GraphStore graphs;
    JobThread copier{"sluice-copier", true};

    /// The worker then ends every stream.
    void note(CUresult result) {
        CUresult none = CUDA_SUCCESS;
        if (is_fatal(result) && fault.compare_exchange_strong(none, result)) doorbell.ring();
    }

    /// Ask before giving the driver a handle. A reset counts as a fault.
    bool notices_reset() {
        if (!driver.is_stale()) [[likely]]
            return false;
        note(CUDA_ERROR_CONTEXT_IS_DESTROYED);
        return true;
    }
};

}  // namespace sluice
