// On a stream that runs alone, a launch of one of Sluice's kernels can stand for a copy or a fill.
#pragma once

#include "routing.hpp"

namespace sluice::shim {

/// Within the device. Beyond this, the driver's own way is as fast.
inline constexpr std::size_t most_bytes_within = std::size_t{4} << 20U;

/// `choose(kernels)` gives the launch.
template <class Choose>
bool try_to_launch(Route& route, Choose choose) {
    return route.try_to_queue([&](const ReadSection& /*section*/, Timeline& timeline, Draft& draft) {
        const CopyKernels& kernels = worker_of(timeline).copy_kernels;
        if (!kernels.is_ready() || !runs_alone(*route.stream)) return false;
        const CopyKernels::StandIn launch = choose(kernels);
        return timeline.draft_launch(draft, *launch.kernel, launch.shape,
                                     [&](std::size_t /*index*/) { return launch.arguments; });
    });
}

}  // namespace sluice::shim
