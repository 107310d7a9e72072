#include <algorithm>

#include "capture.hpp"
#include "stream.hpp"

using namespace sluice::host;

namespace {

// A stream that the caller may query or wait for.
std::shared_ptr<Stream> observable_stream(CUstream handle) {
    auto stream = any_stream(handle);
    require_not_capturing(*stream);
    require_no_implicit_capture(*stream);
    require_unsafe_calls_allowed();
    return stream;
}

// The legacy stream is not finished until every blocking stream is.
Points end_of(const std::shared_ptr<Stream>& stream) {
    Points points = stream->kind == Stream::Kind::legacy ? implicit_predecessors(*stream) : Points{};
    points.push_back({stream, stream->submitted});
    return points;
}

}  // namespace

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
    return entry([&](Lock& lock) {
        Context& context = current_context();
        lock.wait([&] { return context.reading == 0; });
        context.require_usable();
        require(handle != nullptr && flags <= CU_STREAM_NON_BLOCKING);
        const auto kind =
            flags == CU_STREAM_NON_BLOCKING ? Stream::Kind::non_blocking : Stream::Kind::blocking;
        *handle =
            add(std::make_shared<Stream>(context, kind, std::clamp(priority, limits::highest_priority, 0)));
    });
}

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
    return cuStreamCreateWithPriority(handle, flags, 0);
}

CUresult cuStreamDestroy(CUstream handle) {
    return entry([&](Lock&) {
        find<Stream>(handle)->context->require_usable();
        destroy_stream(handle);
    });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
    return entry([&](Lock&) { required(priority) = any_stream(handle)->priority; });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
    return entry([&](Lock&) {
        const bool non_blocking = any_stream(handle)->kind == Stream::Kind::non_blocking;
        required(flags) = non_blocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
    return entry([&](Lock&) { required(context) = any_stream(handle)->context->handle(); });
}

CUresult cuStreamQuery(CUstream handle) {
    return entry([&](Lock&) {
        const auto stream = observable_stream(handle);
        return query(*stream->context, end_of(stream));
    });
}

CUresult cuStreamSynchronize(CUstream handle) {
    return entry([&](Lock& lock) {
        const auto stream = observable_stream(handle);
        synchronize(lock, *stream->context, end_of(stream));
    });
}
