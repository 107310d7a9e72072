// Asynchronous copies and fills.
#include "routing.hpp"
#include "treatments.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice::shim {
namespace {

enum class Memory { device, pinned, pageable, other };

/// What all of the range is, asked of the driver each time so that no free can make the answer stale.
Memory classify(CUdeviceptr address, std::size_t size) {
    const PointerFacts facts = real_driver().facts_of(address);
    if (address == 0 || size == 0 || facts.result != CUDA_SUCCESS) return Memory::other;
    if (facts.type == 0) return Memory::pageable;
    if (facts.is_managed != 0 || !facts.holds(address, size) || facts.context != real_driver().current())
        return Memory::other;
    return facts.type == CU_MEMORYTYPE_DEVICE ? Memory::device : Memory::pinned;
}

/// `Named` is the direction that the function's name gives; with `peer` it gives none.
template <ir::Direction Named>
Answer queue_copy(Call& call, CUdeviceptr destination, CUdeviceptr source, std::size_t size,
                  CUstream stream) {
    using enum ir::Direction;
    ir::Copy copy{destination, source, size, Named != peer ? Named : host_to_device};
    Route route(call, stream, true);
    if (!route.pays()) return route.forward(queue_entries(copy));
    const Memory to = classify(destination, size);
    const Memory from = classify(source, size);
    // Only where the name says so is memory that the driver does not know certain to be the host's.
    const bool is_staged =
        from == Memory::pageable && Named == host_to_device && size <= most_unpinned_upload_bytes;
    const ir::Direction direction = ir::direction_of(to != Memory::device, from != Memory::device);
    if (to > Memory::pinned || (from > Memory::pinned && !is_staged) || direction == host_to_host ||
        (Named != peer && Named != direction)) {
        // It may well wait for the stream.
        Run::own().end();
        return route.forward(queue_entries(copy));
    }
    copy.direction = direction;
    const bool is_queued =
        route.try_to_queue([&](const ReadSection& /*section*/, Timeline& timeline, Draft& draft) {
            draft.command = copy;
            return !is_staged || stage(timeline.arguments, {source, size}, draft);
        });
    return is_queued ? CUDA_SUCCESS : route.forward(queue_entries(copy));
}

template <class Pattern>
Answer queue_fill(Call& call, CUdeviceptr destination, Pattern pattern, std::size_t count, CUstream stream) {
    Route route(call, stream, true);
    return route.queue_or_forward(ir::Fill{destination, count, pattern, sizeof pattern},
                                  route.pays() && count <= SIZE_MAX / sizeof pattern &&
                                      destination % sizeof pattern == 0 &&
                                      classify(destination, count * sizeof pattern) == Memory::device);
}

constexpr Row copy_table[] = {
    queued<queue_copy<ir::Direction::peer>>("cuMemcpyAsync", {4000, "cuMemcpyAsync"}, 3),
    queued<queue_copy<ir::Direction::host_to_device>>("cuMemcpyHtoDAsync", {3020, "cuMemcpyHtoDAsync_v2"}, 3),
    queued<queue_copy<ir::Direction::device_to_host>>("cuMemcpyDtoHAsync", {3020, "cuMemcpyDtoHAsync_v2"}, 3),
    queued<queue_copy<ir::Direction::device_to_device>>("cuMemcpyDtoDAsync", {3020, "cuMemcpyDtoDAsync_v2"},
                                                        3),
    queued<queue_fill<std::uint8_t>>("cuMemsetD8Async", {3020, "cuMemsetD8Async"}, 3),
    queued<queue_fill<std::uint16_t>>("cuMemsetD16Async", {3020, "cuMemsetD16Async"}, 3),
    queued<queue_fill<std::uint32_t>>("cuMemsetD32Async", {3020, "cuMemsetD32Async"}, 3),
};

}  // namespace

constinit const std::span<const Row> copy_rows = copy_table;

bool is_pageable(CUdeviceptr address, std::size_t size) {
    return classify(address, size) == Memory::pageable;
}

}  // namespace sluice::shim
