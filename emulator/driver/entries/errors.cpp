#include "cuda_api.hpp"

namespace {

struct Description {
    CUresult result;
    const char* name;
    const char* text;
};

#define SLUICE_DESCRIBE(result, text) \
    Description { result, #result, text }

// What the host driver returns, and what else a test is likely to inject.
constexpr Description descriptions[] = {
    SLUICE_DESCRIBE(CUDA_SUCCESS, "no error"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    SLUICE_DESCRIBE(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    SLUICE_DESCRIBE(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    SLUICE_DESCRIBE(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    SLUICE_DESCRIBE(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    SLUICE_DESCRIBE(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
    SLUICE_DESCRIBE(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error encountered"),
    SLUICE_DESCRIBE(CUDA_ERROR_UNSUPPORTED_LIMIT, "limit is not supported on this architecture"),
    SLUICE_DESCRIBE(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                    "peer access is not supported between these two devices"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    SLUICE_DESCRIBE(CUDA_ERROR_OPERATING_SYSTEM, "OS call failed or operation not supported on this OS"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    SLUICE_DESCRIBE(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    SLUICE_DESCRIBE(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    SLUICE_DESCRIBE(CUDA_ERROR_NOT_READY, "device not ready"),
    SLUICE_DESCRIBE(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    SLUICE_DESCRIBE(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    SLUICE_DESCRIBE(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
    SLUICE_DESCRIBE(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    SLUICE_DESCRIBE(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    SLUICE_DESCRIBE(CUDA_ERROR_ASSERT, "device-side assert triggered"),
    SLUICE_DESCRIBE(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                    "part or all of the memory range is already mapped"),
    SLUICE_DESCRIBE(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
                    "pointer does not correspond to a registered memory region"),
    SLUICE_DESCRIBE(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    SLUICE_DESCRIBE(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    SLUICE_DESCRIBE(CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    SLUICE_DESCRIBE(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                    "operation not permitted when stream is capturing"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                    "operation failed due to a previous error during capture"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_MERGE, "operation would merge separate captures"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "capture was not begun in this stream"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                    "the legacy stream would depend on a capturing stream"),
    SLUICE_DESCRIBE(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capturing stream"),
    SLUICE_DESCRIBE(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "capture was begun by another thread"),
    SLUICE_DESCRIBE(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the cluster size does not fit the launch"),
    SLUICE_DESCRIBE(CUDA_ERROR_UNKNOWN, "unknown error"),
};

CUresult describe(CUresult result, const char* Description::*part, const char** answer) {
    if (!answer) return CUDA_ERROR_INVALID_VALUE;
    *answer = nullptr;
    for (const Description& description : descriptions)
        if (description.result == result) *answer = description.*part;
    return *answer ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuGetErrorName(CUresult result, const char** name) {
    return describe(result, &Description::name, name);
}

CUresult cuGetErrorString(CUresult result, const char** text) {
    return describe(result, &Description::text, text);
}
