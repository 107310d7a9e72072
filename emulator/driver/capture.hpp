#pragma once

#include <memory>

#include "graph.hpp"
#include "stream.hpp"

namespace sluice::host {

// A place in a capture: what a stream's next node would follow, or what an event stands for.
struct CapturePoint {
    std::weak_ptr<Capture> capture;  // expires when the capture ends
    NodeIndices nodes;
};

void begin_capture(const std::shared_ptr<Stream>& stream, CUstreamCaptureMode mode);
CUgraph end_capture(Stream& stream);
CUstreamCaptureStatus capture_status(const Stream& stream);

// For a stream or a context that is going away.
void abandon_capture(Stream& stream);
void abandon_captures_in(const Context& context);

// These two are for a capturing stream.
void capture_step(Stream& stream, Step step);
CapturePoint capture_point(const Stream& stream);

// The stream's next node follows the point too. A stream that is not capturing joins the point's capture.
void follow(const std::shared_ptr<Stream>& stream, const CapturePoint& point);

// Submits the operation, or makes it a node if the stream is capturing.
void submit_or_capture(Lock& lock, const std::shared_ptr<Stream>& stream, Operation operation);

// Swaps the calling thread's mode.
void exchange_capture_mode(CUstreamCaptureMode& mode);

// Each of the following throws if a capture forbids the call, and invalidates that capture.

// For what cannot be done to a capturing stream.
void require_not_capturing(const Stream& stream, CUresult otherwise = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
// For a wait for the whole context.
void require_no_capture_in(const Context& context);
// For any use of a stream: the legacy one would depend on a blocking stream that is capturing.
void require_no_implicit_capture(const Stream& stream);
// For the calls that CUDA names potentially unsafe, which go by the modes of the thread and of the captures.
void require_unsafe_calls_allowed();
// For a query of an event that was recorded at this point. It always throws.
[[noreturn]] void refuse_captured_event(const CapturePoint& point);

}  // namespace sluice::host
