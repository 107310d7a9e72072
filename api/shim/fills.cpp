// Fills of contiguous memory. On a stream that runs alone, small ones join the graph of their run.
#include "allocations.hpp"
#include "stand_ins.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

template <class Pattern, bool IsBlocking>
Answer fill_on(Call& call, CUdeviceptr destination, Pattern pattern, std::size_t count, CUstream stream) {
    const ir::Fill fill{destination, count, pattern, sizeof pattern};
    Route route(call, stream, true);
    if (!route.pays() || count > SIZE_MAX / sizeof pattern || destination % sizeof pattern != 0)
        return route.forward(queue_entries(fill));
    const std::size_t size = count * sizeof pattern;
    const bool is_alone =
        runs_alone(*route.stream) && classify_allocated(destination, size) == Memory::device;
    if (!is_alone || (destination | size) % 4 != 0 || size > most_bytes_within) {
        const auto make = [&](const ReadSection& /*section*/, Timeline& /*timeline*/, Draft& draft) {
            draft.command = fill;
            return IsBlocking ? is_alone && runs_alone(*route.stream)
                              : classify(destination, size) == Memory::device;
        };
        return route.try_to_queue(make) ? CUDA_SUCCESS : route.forward(queue_entries(fill));
    }
    const Repeat repeat{destination, static_cast<std::uint32_t>(size / 4),
                        pattern * (UINT32_MAX / std::numeric_limits<Pattern>::max())};
    const bool is_queued =
        try_to_launch(route, [&](const CopyKernels& kernels) { return kernels.stand_in_for(repeat); });
    return is_queued ? CUDA_SUCCESS : route.forward(queue_entries(fill));
}

template <class Pattern>
Answer fill_blocking(Call& call, CUdeviceptr destination, Pattern pattern, std::size_t count) {
    return fill_on<Pattern, true>(call, destination, pattern, count, nullptr);
}

constexpr Row fill_table[] = {
    queued<fill_on<std::uint8_t, false>>("cuMemsetD8Async", {3020, "cuMemsetD8Async"}, 3),
    queued<fill_on<std::uint16_t, false>>("cuMemsetD16Async", {3020, "cuMemsetD16Async"}, 3),
    queued<fill_on<std::uint32_t, false>>("cuMemsetD32Async", {3020, "cuMemsetD32Async"}, 3),
    queued<fill_blocking<std::uint8_t>>("cuMemsetD8", {3020, "cuMemsetD8_v2"}, default_stream),
    queued<fill_blocking<std::uint16_t>>("cuMemsetD16", {3020, "cuMemsetD16_v2"}, default_stream),
    queued<fill_blocking<std::uint32_t>>("cuMemsetD32", {3020, "cuMemsetD32_v2"}, default_stream),
};

}  // namespace

constinit const std::span<const Row> fill_rows = fill_table;

}  // namespace sluice::shim
