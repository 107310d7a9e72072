#pragma once

#include <atomic>
#include <mutex>

#include "ir/copy_run.hpp"
#include "workers/driver/context.hpp"
#include "workers/issue/copy_kernels/moves.hpp"

namespace sluice {

/// Sluice's own kernels, which do small copies. As a graph's node a copy costs the worker 0.25 microseconds
/// rather than 2.5, and as a block of one launch next to nothing. Any thread may use it.
class CopyKernels {
public:
    /// Both need the context current, and can wait for the GPU. If loading fails, the driver does all copies.
    void load(const Context& context);
    void unload();

    [[nodiscard]] bool is_ready() const { return is_ready_; }
    [[nodiscard]] bool takes(const ir::Copy& copy) const {
        return ir::CopyRun::suits_kernel(copy) && is_ready();
    }

    /// For a copy that it takes.
    [[nodiscard]] ir::Launch launch_for(const ir::Copy& copy) const;
    /// For a run that suits a kernel, once ready.
    CUresult issue(const Driver& driver, ir::CopyRun& run, CUstream stream) const;

    /// A launch that stands for one of an application's calls. It points to the arguments.
    struct StandIn {
        const ir::Kernel* kernel;
        ir::Shape shape;
        const void* arguments;
    };
    [[nodiscard]] StandIn stand_in_for(const Move& move, bool is_to_host) const;
    [[nodiscard]] StandIn stand_in_for(const Rows& rows) const;
    [[nodiscard]] StandIn stand_in_for(const Repeat& repeat) const;
    /// The destination is a Delivery.
    [[nodiscard]] StandIn delivery_of(const Move& move) const {
        return {&deliver_, {.block_x = Delivery::threads}, &move};
    }
    [[nodiscard]] StandIn stand_in_for(const ManyWritten& written) const;

    /// Zeroes whole allocations of under 4 GB. It reads no source.
    CUresult clear(const Driver& driver, std::span<const Move> blocks, CUstream stream) const;

    /// Names the stream for has_room(), which has no other work.
    void probe_on(CUstream stream) { probe_ = stream; }
    /// Whether a kernel can start now, which a kernel of other code that fills the GPU would prevent. It
    /// takes a round trip. Needs the context current.
    bool has_room(const Driver& driver) const;
    /// Whether a launch may take every multiprocessor.
    [[nodiscard]] bool may_fill_gpu(const ir::Launch& launch) const {
        return std::uint64_t{launch.shape.grid_x} * launch.shape.grid_y * launch.shape.grid_z >=
                   multiprocessors_ &&
               !launch.kernel->is_copy;
    }

private:
    Status load_kernels(const Driver& driver, const void* image);

    std::mutex mutex_;
    bool has_tried_ = false;
    std::atomic<bool> is_ready_ = false;
    Owned<CUmodule, &Driver::module_unload> module_;
    std::atomic<std::uint64_t> multiprocessors_ = UINT64_MAX;
    CUstream probe_ = nullptr;
    ir::Kernel one_;
    ir::Kernel many_;
    ir::Kernel inward_;
    ir::Kernel rows_;
    ir::Kernel few_written_;
    ir::Kernel many_written_;
    ir::Kernel fill_;
    ir::Kernel deliver_;
    ir::Kernel clear_;
};

}  // namespace sluice
