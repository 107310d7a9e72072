#pragma once

#include <atomic>
#include <mutex>

#include "ir/command.hpp"
#include "workers/driver/context.hpp"
#include "workers/issue/copy_kernels/moves.hpp"

namespace sluice {

/// Sluice's own kernels, which do small copies. As a graph's node a copy costs the worker 0.25 microseconds
/// rather than 2.5, and as a block of one launch next to nothing. But a kernel needs room on the GPU, so it
/// may be put on a stream only where no other can run beside it. Any thread may use it.
class CopyKernels {
public:
    /// Both need the context current, and can wait for the GPU. If loading fails, the driver does all copies.
    void load(const Context& context);
    void unload();

    [[nodiscard]] bool is_ready() const { return is_ready_; }

    /// A launch that does nothing.
    [[nodiscard]] ir::Launch empty_launch() const {
        ir::Launch launch;
        launch.kernel = &one_;
        return launch;
    }
    CUresult offer(const Driver& driver, const OfferedMoves& moves, CUstream stream) const;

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

private:
    Status load_kernels(const Driver& driver, const void* image);

    std::mutex mutex_;
    bool has_tried_ = false;
    std::atomic<bool> is_ready_ = false;
    Owned<CUmodule, &Driver::module_unload> module_;
    ir::Kernel one_;
    ir::Kernel offered_;
    ir::Kernel inward_;
    ir::Kernel rows_;
    ir::Kernel few_written_;
    ir::Kernel many_written_;
    ir::Kernel fill_;
    ir::Kernel deliver_;
    ir::Kernel clear_;
};

}  // namespace sluice
