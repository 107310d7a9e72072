#include "capture.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace sluice::host {

struct Capture {
    [[nodiscard]] const Stream& origin() const { return *streams.front(); }

    CUstreamCaptureMode mode;
    std::thread::id thread;
    std::shared_ptr<Graph> graph;
    std::vector<std::shared_ptr<Stream>> streams;  // where it began, then those that joined through an event
    bool invalidated = false;
};

namespace {

using Captures = std::vector<std::shared_ptr<Capture>>;

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void require_known(CUstreamCaptureMode mode) {
    require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ||
            mode == CU_STREAM_CAPTURE_MODE_RELAXED);
}

[[noreturn]] void invalidate(Capture& capture, CUresult result) {
    capture.invalidated = true;
    throw Error{result};
}

template <class Conflicts>
void require_none(const Conflicts& conflicts, CUresult otherwise) {
    bool found = false;
    for (const auto& capture : immortal<Captures>())
        if (conflicts(*capture)) found = capture->invalidated = true;
    require(!found, otherwise);
}

Capture& valid_capture_of(const Stream& stream) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return *stream.capture;
}

bool is_implicitly_ordered(const Stream& stream, const Capture& capture) {
    return stream.kind == Stream::Kind::legacy &&
           std::ranges::any_of(capture.streams, [&](const auto& other) {
               return other->context == stream.context && other->kind == Stream::Kind::blocking;
           });
}

// Whether the stream where the capture began follows every node.
bool is_joined(const Capture& capture) {
    std::vector<bool> followed(capture.graph->nodes.size());
    for (const std::size_t node : capture.origin().last_nodes) followed[node] = true;
    for (const NodeIndices& dependencies : capture.graph->dependencies)
        for (const std::size_t node : dependencies) followed[node] = true;
    return std::ranges::count(followed, false) == 0;
}

// Returns the streams to ordinary use, and destroys the capture.
std::shared_ptr<Graph> dissolve(Capture& capture) {
    for (const auto& stream : capture.streams) {
        stream->capture = nullptr;
        stream->last_nodes.clear();
    }
    auto graph = std::move(capture.graph);
    std::erase_if(immortal<Captures>(),
                  [ended = &capture](const auto& other) { return other.get() == ended; });
    return graph;
}

}  // namespace

void begin_capture(const std::shared_ptr<Stream>& stream, CUstreamCaptureMode mode) {
    require_known(mode);
    require(stream->kind != Stream::Kind::legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(stream->capture == nullptr, CUDA_ERROR_ILLEGAL_STATE);
    auto capture =
        std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), create_graph(), {stream}});
    stream->capture = immortal<Captures>().emplace_back(std::move(capture)).get();
}

CUgraph end_capture(Stream& stream) {
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    Capture& capture = *stream.capture;
    if (&capture.origin() != &stream) invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);

    CUresult result = is_joined(capture) ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (capture.invalidated) result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture.thread != std::this_thread::get_id())
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    const auto graph = dissolve(capture);
    if (result == CUDA_SUCCESS) return graph->handle;
    destroy_graph(*graph);
    throw Error{result};
}

CUstreamCaptureStatus capture_status(const Stream& stream) {
    for (const auto& capture : immortal<Captures>())
        require(!is_implicitly_ordered(stream, *capture), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
    return stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                       : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void abandon_capture(Stream& stream) {
    if (stream.capture && &stream.capture->origin() == &stream) destroy_graph(*dissolve(*stream.capture));
}

void abandon_captures_in(const Context& context) {
    const Captures captures = immortal<Captures>();
    for (const auto& capture : captures)
        if (capture->origin().context == &context) destroy_graph(*dissolve(*capture));
}

void capture_step(Stream& stream, Step step) {
    stream.last_nodes = {valid_capture_of(stream).graph->add_node(std::move(step), stream.last_nodes)};
}

CapturePoint capture_point(const Stream& stream) {
    const Capture* capture = &valid_capture_of(stream);
    return {*std::ranges::find(immortal<Captures>(), capture, &std::shared_ptr<Capture>::get),
            stream.last_nodes};
}

void follow(const std::shared_ptr<Stream>& stream, const CapturePoint& point) {
    const auto capture = point.capture.lock();
    require(capture != nullptr);
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (stream->kind == Stream::Kind::legacy) invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture) {
        capture->streams.push_back(stream);
        stream->capture = capture.get();
    }
    if (stream->capture != capture.get()) {
        stream->capture->invalidated = true;
        invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    for (const std::size_t node : point.nodes)
        if (std::ranges::count(stream->last_nodes, node) == 0) stream->last_nodes.push_back(node);
}

void submit_or_capture(Lock& lock, const std::shared_ptr<Stream>& stream, Operation operation) {
    if (stream->capture) return capture_step(*stream, Step(*stream->context, std::move(operation.action)));
    submit(lock, stream, std::move(operation));
}

void exchange_capture_mode(CUstreamCaptureMode& mode) {
    require_known(mode);
    std::swap(mode, thread_mode);
}

void require_not_capturing(const Stream& stream, CUresult otherwise) {
    if (stream.capture) invalidate(valid_capture_of(stream), otherwise);
}

void require_no_capture_in(const Context& context) {
    const auto is_in_context = [&](const Capture& capture) {
        return std::ranges::any_of(capture.streams,
                                   [&](const auto& stream) { return stream->context == &context; });
    };
    require_none(is_in_context, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void require_no_implicit_capture(const Stream& stream) {
    require_none([&](const Capture& capture) { return is_implicitly_ordered(stream, capture); },
                 CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

void require_unsafe_calls_allowed() {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
    const auto forbids = [](const Capture& capture) {
        if (capture.thread == std::this_thread::get_id())
            return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        return capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    };
    require_none(forbids, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void refuse_captured_event(const CapturePoint& point) {
    const auto capture = point.capture.lock();
    require(capture != nullptr);
    invalidate(*capture, CUDA_ERROR_CAPTURED_EVENT);
}

}  // namespace sluice::host
