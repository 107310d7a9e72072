#pragma once

#include "workers/budget.hpp"
#include "workers/chains/chain_store.hpp"
#include "workers/mover/mover.hpp"
#include "workers/timeline/timeline.hpp"

namespace sluice {

/// The parts of a worker that issuing and retiring share. Worker only.
struct Equipment {
    Equipment(const Context& context, Doorbell& bell, const Mover& copy_kernels)
        : driver(*context.driver),
          doorbell(bell),
          mover(copy_kernels),
          completion(driver),
          chains(context, bell) {}

    const Driver& driver;
    Doorbell& doorbell;
    const Mover& mover;
    Budget budget;
    Completion completion;
    /// The first result that showed the context to be dead.
    CUresult fault = CUDA_SUCCESS;
    /// Set once no more is to be heard from the GPU. Commands then end without a driver call.
    bool has_ended = false;
    /// How many streams other code has now. It may have put work on them that the budget knows nothing of.
    std::size_t loans = 0;
    /// Set while several streams are waiting for their turn, so that errands pay.
    bool is_crowded = false;
    ChainStore chains;
    /// Launches that stand for copies, while a run is planned and issued.
    std::vector<ir::Launch> riders{ir::max_run_length};
    JobThread copier{"sluice-copier", true};

    void note(CUresult result) {
        if (fault == CUDA_SUCCESS && is_fatal(result)) fault = result;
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
