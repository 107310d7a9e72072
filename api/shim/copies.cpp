// Copies. On a stream that runs alone, small ones join the graph of their run.
#include "allocations.hpp"
#include "ir/copy_run.hpp"
#include "kernels.hpp"
#include "large_copies.hpp"
#include "pitched.hpp"
#include "runtime/images/graph_hazards.hpp"
#include "stand_ins.hpp"
#include "treatments.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice::shim {
namespace {

using enum ir::Direction;

constexpr std::size_t most_bytes_staged = std::size_t{128} << 10U;

bool try_to_move(Route& route, const ir::Copy& copy) {
    const Rows rows{
        {copy.destination, copy.source, copy.size}, copy.to.width, copy.to.row_pitch, copy.from.row_pitch, 0};
    return try_to_launch(route, [&](const CopyKernels& kernels) {
        return copy.to.is_plain() ? kernels.stand_in_for(rows.move, copy.direction == device_to_host)
                                  : kernels.stand_in_for(rows);
    });
}

bool try_to_write(Route& route, const ir::Copy& copy) {
    ManyWritten written{copy.destination, copy.size, {}};
    std::memcpy(written.bytes, reinterpret_cast<const void*>(copy.source), copy.size);
    return try_to_launch(route, [&](const CopyKernels& kernels) { return kernels.stand_in_for(written); });
}

/// A copy, and what is known of its memory.
struct Copying {
    /// `named` is the direction that the function's name gives; with `peer` it gives none.
    Copying(const ir::Copy& given, ir::Direction named) : copy(given) {
        const ir::Region written{copy.destination, copy.to.span(copy.size)};
        const ir::Region read{copy.source, copy.from.span(copy.size)};
        to = classify_allocated(written.start, written.size);
        from = classify_allocated(read.start, read.size);
        // Any other may be a symbol, which only the driver knows how to write.
        const bool may_write = to != Memory::other;
        const bool may_read = from != Memory::other;
        if (!may_write) to = classify(written.start, written.size);
        if (!may_read) from = classify(read.start, read.size);
        copy.direction = ir::direction_of(to != Memory::device, from != Memory::device);
        is_understood = to != Memory::other && from != Memory::other && copy.direction != host_to_host &&
                        (named == peer || named == copy.direction);
        const bool is_within =
            copy.direction == device_to_device && (copy.destination | copy.source | copy.size) % 4 == 0;
        // Only where the name says so is memory that the driver does not know certain to be the host's.
        is_small = is_understood && (named != peer || !has_pageable_side()) &&
                   copy.size <= (has_pageable_side() ? most_bytes_staged
                                 : is_within         ? most_bytes_within
                                                     : ir::most_bytes_by_kernel);
        suits_kernel = is_small && (may_write || to == Memory::pageable) &&
                       (may_read || from != Memory::pinned) && !ir::overlap(written, read);
    }
    /// Whether its bytes can travel in a launch's arguments.
    [[nodiscard]] bool fits_arguments() const {
        return suits_kernel && copy.to.is_plain() && copy.size <= ManyWritten::most;
    }

    [[nodiscard]] bool has_pageable_side() const {
        return to == Memory::pageable || from == Memory::pageable;
    }

    ir::Copy copy;
    Memory to = Memory::other;
    Memory from = Memory::other;
    bool is_understood = false;
    bool is_small = false;
    bool suits_kernel = false;
};

/// Of a hardware queue, if the driver makes the copy.
std::uint32_t entries_of(const ir::Copy& copy) {
    return copy.to.is_plain() ? queue_entries(copy) : all_entries;
}

/// Has the driver make the copy later. A blocking one must not be overtaken by another stream.
bool try_to_defer(Route& route, const ir::Copy& copy, bool is_blocking, bool is_pageable) {
    return copy.to.is_plain() &&
           route.try_to_queue([&](const ReadSection& /*section*/, Timeline& timeline, Draft& draft) {
               if (is_blocking && !runs_alone(*route.stream)) return false;
               draft.command = copy;
               return !is_pageable || stage(timeline.arguments, {copy.source, copy.size}, draft);
           });
}

/// For a call that returns at once.
CUresult queue_copy(Route& route, const Copying& copying, bool is_blocking) {
    const ir::Copy& copy = copying.copy;
    // One to or from the host could still be pending when the program creates a stream, and fills the GPU.
    const bool by_kernel =
        copying.suits_kernel && copy.direction == device_to_device && runs_alone(*route.stream);
    const bool is_queued = by_kernel
                               ? try_to_move(route, copy)
                               : try_to_defer(route, copy, is_blocking, copying.from == Memory::pageable);
    return is_queued ? CUDA_SUCCESS : route.forward(entries_of(copy));
}

/// Seeing the bytes arrive is sooner than the driver's wait, which is still what reports a fault.
CUresult await(Delivery& delivery, CUstream stream) {
    constexpr std::chrono::microseconds longest_poll{200};
    const bool has_arrived = spin_until(
        [&] {
            return std::ranges::all_of(delivery.has_arrived, [](std::uint32_t& word) {
                return std::atomic_ref(word).load(std::memory_order_acquire) != 0;
            });
        },
        longest_poll);
    return has_arrived ? CUDA_SUCCESS : real_driver().stream_synchronize(stream);
}

/// The read ends its run's graph, and goes by way of the staging.
Answer read_after_run(Route& route, const ir::Copy& copy) {
    Stream& stream = *route.stream;
    CopyResources* const resources = copy_resources_of(*stream.gpu);
    // A thread's own default stream could begin to run beside any other, with no call to create it.
    if (resources == nullptr || stream.kind != StreamKind::legacy) return std::nullopt;
    // Only the driver's wait writes out what kernels have printed.
    const bool polls = copy.size <= Delivery::most && copy.to.is_plain() && resources->may_poll &&
                       !kernels_may_print && runtime::is_all_examined();
    const std::unique_lock lock(resources->mutex, std::try_to_lock);
    if (!lock || (!polls && !stream.gpu->credits.has_queued())) return std::nullopt;
    const std::lock_guard reading(resources->reading);
    const ir::Copy fetch = with_staged_destination(copy, resources->staging);
    const Move move{fetch.destination, fetch.source, fetch.size};
    Delivery& delivery = *reinterpret_cast<Delivery*>(resources->staging);
    std::ranges::fill(delivery.has_arrived, 0);
    const std::shared_ptr<Timeline> timeline = stream.held_timeline();
    const std::uint64_t before = timeline ? timeline->last_submitted() : 0;
    const auto deliver = [&](const CopyKernels& kernels) { return kernels.delivery_of(move); };
    if (!timeline || !(polls ? try_to_launch(route, deliver) : try_to_move(route, fetch)))
        return std::nullopt;
    const CUresult result = route.wait(0, [&] {
        return polls ? await(delivery, route.handle) : real_driver().stream_synchronize(route.handle);
    });
    if (result != CUDA_SUCCESS) return result;
    // If the driver refused the kernel, the real call reads.
    if (timeline->has_ended() || has_late_failures()) return std::nullopt;
    if (polls) stream.note_all_but_done(before);
    copy_on_host(
        with_staged_source(copy, polls ? reinterpret_cast<std::byte*>(delivery.bytes) : resources->staging),
        0, copy.size);
    return result;
}

/// Queues a blocking upload from a copy of its source in pinned memory.
bool try_to_upload(Route& route, const Copying& copying) {
    CopyResources* const resources = copy_resources_of(*route.stream->gpu);
    if (resources == nullptr) return false;
    const std::unique_lock lock(resources->mutex, std::try_to_lock);
    if (!lock) return false;
    const Credits& credits = route.stream->gpu->credits;
    // In this order, because a command is counted as in the driver before it ceases to be as queued.
    if (!credits.has_queued() && credits.is_driver_empty() && route.stream->gpu->is_counted)
        resources->uploaded = 0;
    const ir::Copy& copy = copying.copy;
    if (copy.size > CopyResources::upload_bytes - resources->uploaded) return false;
    std::byte* const place = resources->uploads + resources->uploaded;
    resources->uploaded += Share::padded(copy.size);
    copy_on_host(with_staged_destination(copy, place), 0, copy.size);
    const ir::Copy staged = with_staged_source(copy, place);
    return copying.suits_kernel ? try_to_move(route, staged) : try_to_defer(route, staged, true, false);
}

/// It waits for the stream's earlier work, as the real call does, and then begins the next run.
CUresult write_before_run(Call& call, Route& route, const Copying& copying) {
    Stream& stream = *route.stream;
    std::optional<std::uint64_t> last = stream.last_if_only_writing();
    if (!last) {
        const CUresult result = route.wait(0, [&] { return real_driver().stream_synchronize(route.handle); });
        if (result != CUDA_SUCCESS) return result;
        last = stream.last_if_only_writing();
    }
    Route next(call, route.handle, true);
    if (CopyResources* const resources = copy_resources_of(*stream.gpu);
        resources != nullptr && !resources->has_uploaded)
        resources->has_uploaded = true;
    if (!last || !next.pays() ||
        !(copying.fits_arguments() ? try_to_write(next, copying.copy) : try_to_upload(next, copying)))
        return next.forward(entries_of(copying.copy));
    stream.note_all_but_done(*last);
    return CUDA_SUCCESS;
}

[[gnu::hot]] Answer route_copy(Call& call, const ir::Copy& given, ir::Direction named, bool is_blocking,
                               CUstream stream) {
    const std::size_t size = given.size;
    Route route(call, stream, true);
    const bool call_waits = is_blocking && named != device_to_device;
    const auto direct = [&](bool may_wait) {
        if (is_blocking && named == device_to_host && size > 0)
            return route.wait(entries_of(given), [&] { return call.forward(); });
        if (!may_wait) return route.forward(entries_of(given));
        Run::own().end();
        return Run::own().note_wait(route.forward(entries_of(given)));
    };
    if (!route.pays() && size < least_large_copy) return direct(call_waits);

    const Copying copying(given, named);
    const ir::Copy& copy = copying.copy;
    if (!copying.is_understood) return direct(true);
    if (copying.has_pageable_side() && size >= least_large_copy) {
        const ir::Region host = copying.to == Memory::pageable ? ir::Region{copy.destination, size, copy.to}
                                                               : ir::Region{copy.source, size, copy.from};
        const Answer answer =
            is_pageable(host.end() - 1, 1) ? copy_through_staging(route, copy, is_blocking) : std::nullopt;
        return answer ? answer : direct(true);
    }
    if (!route.pays()) return direct(call_waits);

    if (copying.to == Memory::pageable || (is_blocking && copying.to == Memory::pinned)) {
        const Answer answer =
            copying.suits_kernel && runs_alone(*route.stream) ? read_after_run(route, copy) : std::nullopt;
        return answer ? answer : direct(true);
    }
    if (is_blocking && copy.direction == host_to_device) {
        if (!copying.is_small || copying.from != Memory::pageable || !runs_alone(*route.stream))
            return direct(true);
        Run::own().take_back();
        return write_before_run(call, route, copying);
    }
    if (copying.from == Memory::pageable &&
        (named != host_to_device || size > most_unpinned_upload_bytes || !copy.to.is_plain()))
        return direct(true);
    return queue_copy(route, copying, is_blocking);
}

template <ir::Direction Named, bool IsBlocking>
Answer copy_on(Call& call, CUdeviceptr destination, CUdeviceptr source, std::size_t size, CUstream stream) {
    return route_copy(call, {destination, source, size, Named != peer ? Named : host_to_device}, Named,
                      IsBlocking, stream);
}

template <class Request, bool IsBlocking>
Answer copy_pitched(Call& call, const Request* request, CUstream stream) {
    if (IsBlocking) stream = nullptr;
    const std::optional<ir::Copy> copy = request != nullptr ? read_request(*request) : std::nullopt;
    if (copy) return route_copy(call, *copy, copy->direction, IsBlocking, stream);
    go_direct(call);
    return Route(call, stream, false).forward(all_entries);
}

template <ir::Direction Named>
Answer copy_blocking(Call& call, CUdeviceptr destination, CUdeviceptr source, std::size_t size) {
    return copy_on<Named, true>(call, destination, source, size, nullptr);
}

constexpr Row copy_table[] = {
    {"cuMemcpyAsync", typed<copy_on<peer, false>>, {4000, "cuMemcpyAsync"}},
    {"cuMemcpyHtoDAsync", typed<copy_on<host_to_device, false>>, {3020, "cuMemcpyHtoDAsync_v2"}},
    {"cuMemcpyDtoHAsync", typed<copy_on<device_to_host, false>>, {3020, "cuMemcpyDtoHAsync_v2"}},
    queued<copy_on<device_to_device, false>>("cuMemcpyDtoDAsync", {3020, "cuMemcpyDtoDAsync_v2"}, 3),
    {"cuMemcpy2DAsync", typed<copy_pitched<CUDA_MEMCPY2D, false>>, {3020, "cuMemcpy2DAsync_v2"}},
    {"cuMemcpy3DAsync", typed<copy_pitched<CUDA_MEMCPY3D, false>>, {3020, "cuMemcpy3DAsync_v2"}},
    {"cuMemcpy2D", typed<copy_pitched<CUDA_MEMCPY2D, true>>, {3020, "cuMemcpy2D_v2"}},
    {"cuMemcpy2DUnaligned", typed<copy_pitched<CUDA_MEMCPY2D, true>>, {3020, "cuMemcpy2DUnaligned_v2"}},
    {"cuMemcpy3D", typed<copy_pitched<CUDA_MEMCPY3D, true>>, {3020, "cuMemcpy3D_v2"}},
    {"cuMemcpy", typed<copy_blocking<peer>>, {4000, "cuMemcpy"}},
    {"cuMemcpyHtoD", typed<copy_blocking<host_to_device>>, {3020, "cuMemcpyHtoD_v2"}},
    {"cuMemcpyDtoH", typed<copy_blocking<device_to_host>>, {3020, "cuMemcpyDtoH_v2"}},
    queued<copy_blocking<device_to_device>>("cuMemcpyDtoD", {3020, "cuMemcpyDtoD_v2"}, default_stream),
};

}  // namespace

constinit const std::span<const Row> copy_rows = copy_table;

}  // namespace sluice::shim
