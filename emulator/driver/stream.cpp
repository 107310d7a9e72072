#include "stream.hpp"

#include <algorithm>
#include <cstdlib>

#include "capture.hpp"
#include "per_thread_stream.hpp"
#include "runners.hpp"

namespace sluice::host {
namespace {

// The legacy stream is left out of the count, so that eight created streams get a queue each.
HardwareQueue& join_queue(Context& context, Stream::Kind kind) {
    if (kind == Stream::Kind::legacy) return context.queues.back();
    HardwareQueue& queue = *std::ranges::min_element(context.queues, {}, &HardwareQueue::streams);
    ++queue.streams;
    return queue;
}

std::size_t scaled_capacity() {
    static const std::size_t capacity = [] {
        const char* scale =
            std::getenv("CUDA_SCALE_LAUNCH_QUEUES");  // NOLINT(concurrency-mt-unsafe): as the driver does
        const std::string_view named = scale != nullptr ? scale : "";
        const std::size_t quarters = named == "0.25x"  ? 1
                                     : named == "0.5x" ? 2
                                     : named == "2x"   ? 8
                                     : named == "4x"   ? 16
                                                       : 4;
        return limits::queue_capacity * quarters / 4;
    }();
    return capacity;
}

struct Flushes {
    std::uint64_t count = 0;
};

bool is_default(CUstream handle) {
    return handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

std::shared_ptr<Stream> default_stream(Context& context, CUstream handle) {
    return handle == CU_STREAM_PER_THREAD ? per_thread_stream(context) : context.legacy_stream;
}

}  // namespace

bool is_like_wddm() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): as the driver reads its own
    static const char* const model = std::getenv("SLUICE_HOST_MODEL");
    return model != nullptr && std::string_view(model) == "wddm";
}

void start_held_work() {
    if (!is_like_wddm()) return;
    ++immortal<Flushes>().count;
    wake_waiters();
}

bool is_held_back(const Operation& operation) { return operation.released_by > immortal<Flushes>().count; }

Stream::Stream(Context& owner, Kind stream_kind, int stream_priority)
    : Resource(&owner), kind(stream_kind), priority(stream_priority), queue(join_queue(owner, stream_kind)) {}

std::shared_ptr<Stream> stream_in(Context& context, CUstream handle) {
    auto stream = is_default(handle) ? default_stream(context, handle) : find_in<Stream>(context, handle);
    require_no_implicit_capture(*stream);
    return stream;
}

std::shared_ptr<Stream> any_stream(CUstream handle) {
    auto stream = is_default(handle) ? default_stream(current_context(), handle) : find<Stream>(handle);
    stream->context->require_usable();
    return stream;
}

void destroy_stream(CUstream handle) {
    const auto stream = find<Stream>(handle);
    abandon_capture(*stream);
    --stream->queue.streams;
    remove_resource(handle);
}

Point submit(Lock& lock, const std::shared_ptr<Stream>& stream, Operation operation) {
    Context& context = *stream->context;
    const std::size_t cost = operation.cost;

    // Counted before the wait, so that a free cannot slip in between the caller's checks and the operation.
    ++context.unfinished;
    try {
        if (stream->queue.used + cost > scaled_capacity()) start_held_work();
        lock.wait([&] { return stream->queue.used + cost <= scaled_capacity(); });
        for (Point& point : implicit_predecessors(*stream)) operation.after.push_back(std::move(point));
        if (stream->completed == stream->submitted) start_running(stream);
        if (is_like_wddm()) operation.released_by = immortal<Flushes>().count + 1;
        stream->waiting.push_back(std::move(operation));
    } catch (...) {
        --context.unfinished;
        wake_waiters();
        throw;
    }
    stream->queue.used += cost;
    return {stream, ++stream->submitted};
}

Points implicit_predecessors(const Stream& stream) {
    Points points;
    if (stream.kind == Stream::Kind::non_blocking) return points;
    const auto other_kind =
        stream.kind == Stream::Kind::legacy ? Stream::Kind::blocking : Stream::Kind::legacy;
    for (const auto& other : stream.context->busy_streams)
        if (other->kind == other_kind) points.push_back({other, other->submitted});
    return points;
}

bool reached(const Points& points) {
    return std::ranges::all_of(points,
                               [](const Point& point) { return point.stream->completed >= point.count; });
}

// Operations that a fault skipped also count as completed, so the points alone prove nothing.
CUresult query(const Context& context, const Points& points) {
    start_held_work();
    return !context.faulted && reached(points) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void synchronize(Lock& lock, const Context& context, const Points& points) {
    start_held_work();
    lock.wait([&] { return context.lost() || (!context.faulted && reached(points)); });
    context.require_usable();
}

}  // namespace sluice::host
