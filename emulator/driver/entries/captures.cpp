#include "capture.hpp"

using namespace sluice::host;

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
    return entry([&](Lock&) { begin_capture(any_stream(handle), mode); });
}

// Of CUDA 13.3, which these headers may lack. The graph that it would update is not looked at.
#if CUDA_VERSION < 13030
extern "C" [[gnu::visibility("default")]] CUresult
cuStreamBeginRecaptureToGraph(  // NOLINT(readability-identifier-naming)
    CUstream handle, CUstreamCaptureMode mode, CUgraph /*graph*/, void* /*callback*/, void* /*data*/) {
    return cuStreamBeginCapture(handle, mode);
}
#endif

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
    return entry([&](Lock&) {
        required(graph) = nullptr;
        *graph = end_capture(*any_stream(handle));
    });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
    return entry([&](Lock&) { required(status) = capture_status(*any_stream(handle)); });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    return entry([&](Lock&) { exchange_capture_mode(required(mode)); });
}
