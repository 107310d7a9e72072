#include "cuda_api.hpp"

#include <cudaTypedefs.h>

#include <span>
#include <string_view>

#include "entries/copy_batches.hpp"
#include "limits.hpp"

namespace {

struct Export {
    std::string_view name;
    int version;  // the first with this signature
    void* address;
};

// The name is stringified before cuda.h's macros add a suffix to it, and the cast checks the version's
// signature.
#define SLUICE_EXPORT(name, version) \
    Export { #name, version, reinterpret_cast < void*>(PFN_##name##_v##version{name}) }

// A name's later signatures come after its earlier ones.
std::span<const Export> exports() {
    static const Export table[] = {
        SLUICE_EXPORT(cuCtxEnablePeerAccess, 4000),
        SLUICE_EXPORT(cuCtxGetCurrent, 4000),
        SLUICE_EXPORT(cuCtxGetDevice, 2000),
        SLUICE_EXPORT(cuCtxGetFlags, 7000),
        SLUICE_EXPORT(cuCtxGetId, 12000),
        SLUICE_EXPORT(cuCtxGetLimit, 3010),
        SLUICE_EXPORT(cuCtxGetStreamPriorityRange, 5050),
        SLUICE_EXPORT(cuCtxPopCurrent, 4000),
        SLUICE_EXPORT(cuCtxPushCurrent, 4000),
        SLUICE_EXPORT(cuCtxSetCurrent, 4000),
        SLUICE_EXPORT(cuCtxSetLimit, 3010),
        SLUICE_EXPORT(cuCtxSynchronize, 2000),
        SLUICE_EXPORT(cuDeviceCanAccessPeer, 4000),
        SLUICE_EXPORT(cuDeviceGet, 2000),
        SLUICE_EXPORT(cuDeviceGetAttribute, 2000),
        SLUICE_EXPORT(cuDeviceGetCount, 2000),
        SLUICE_EXPORT(cuDeviceGetName, 2000),
        SLUICE_EXPORT(cuDevicePrimaryCtxGetState, 7000),
        SLUICE_EXPORT(cuDevicePrimaryCtxRelease, 11000),
        SLUICE_EXPORT(cuDevicePrimaryCtxReset, 11000),
        SLUICE_EXPORT(cuDevicePrimaryCtxRetain, 7000),
        SLUICE_EXPORT(cuDevicePrimaryCtxSetFlags, 11000),
        SLUICE_EXPORT(cuDeviceTotalMem, 3020),
        SLUICE_EXPORT(cuDriverGetVersion, 2020),
        SLUICE_EXPORT(cuEventCreate, 2000),
        SLUICE_EXPORT(cuEventDestroy, 4000),
        SLUICE_EXPORT(cuEventElapsedTime, 2000),
        SLUICE_EXPORT(cuEventQuery, 2000),
        SLUICE_EXPORT(cuEventRecord, 2000),
        SLUICE_EXPORT(cuEventSynchronize, 2000),
        SLUICE_EXPORT(cuFuncGetAttribute, 2020),
        SLUICE_EXPORT(cuFuncGetName, 12030),
        SLUICE_EXPORT(cuFuncGetParamInfo, 12040),
        SLUICE_EXPORT(cuFuncLoad, 12040),
        SLUICE_EXPORT(cuFuncSetAttribute, 9000),
        SLUICE_EXPORT(cuGetErrorName, 6000),
        SLUICE_EXPORT(cuGetErrorString, 6000),
        SLUICE_EXPORT(cuGetProcAddress, 12000),
        Export{"cuGraphAddDependencies", 12030,
               reinterpret_cast<void*>(PFN_cuGraphAddDependencies_v12030{cuGraphAddDependencies_v2})},
        SLUICE_EXPORT(cuGraphAddKernelNode, 12000),
        SLUICE_EXPORT(cuGraphCreate, 10000),
        SLUICE_EXPORT(cuGraphDestroy, 10000),
        SLUICE_EXPORT(cuGraphExecDestroy, 10000),
        SLUICE_EXPORT(cuGraphExecKernelNodeSetParams, 12000),
        SLUICE_EXPORT(cuGraphGetNodes, 10000),
        SLUICE_EXPORT(cuGraphInstantiateWithFlags, 11040),
        SLUICE_EXPORT(cuGraphKernelNodeSetAttribute, 11000),
        SLUICE_EXPORT(cuGraphLaunch, 10000),
        SLUICE_EXPORT(cuGraphUpload, 11010),
        SLUICE_EXPORT(cuInit, 2000),
        SLUICE_EXPORT(cuKernelGetFunction, 12000),
        SLUICE_EXPORT(cuKernelGetName, 12030),
        SLUICE_EXPORT(cuKernelSetAttribute, 12000),
        SLUICE_EXPORT(cuLaunchHostFunc, 10000),
        SLUICE_EXPORT(cuLaunchKernel, 4000),
        SLUICE_EXPORT(cuLaunchKernelEx, 11060),
        SLUICE_EXPORT(cuLibraryGetKernel, 12000),
        SLUICE_EXPORT(cuLibraryLoadData, 12000),
        SLUICE_EXPORT(cuLibraryUnload, 12000),
        SLUICE_EXPORT(cuMemAlloc, 3020),
        SLUICE_EXPORT(cuMemAllocPitch, 3020),
        SLUICE_EXPORT(cuMemAllocHost, 3020),
        SLUICE_EXPORT(cuMemFree, 3020),
        SLUICE_EXPORT(cuMemFreeHost, 2000),
        SLUICE_EXPORT(cuMemGetInfo, 3020),
        SLUICE_EXPORT(cuMemHostAlloc, 2020),
        SLUICE_EXPORT(cuMemHostGetDevicePointer, 3020),
        SLUICE_EXPORT(cuMemHostRegister, 6050),
        SLUICE_EXPORT(cuMemHostUnregister, 4000),
        SLUICE_EXPORT(cuMemcpy2DAsync, 3020),
        SLUICE_EXPORT(cuMemcpy2DUnaligned, 3020),
        SLUICE_EXPORT(cuMemcpy3DAsync, 3020),
        SLUICE_EXPORT(cuMemcpy3DPeerAsync, 4000),
        SLUICE_EXPORT(cuMemcpyAsync, 4000),
        SLUICE_EXPORT(cuMemcpyDtoD, 3020),
        SLUICE_EXPORT(cuMemcpyDtoDAsync, 3020),
        SLUICE_EXPORT(cuMemcpyDtoH, 3020),
        SLUICE_EXPORT(cuMemcpyDtoHAsync, 3020),
        SLUICE_EXPORT(cuMemcpyHtoD, 3020),
        SLUICE_EXPORT(cuMemcpyHtoDAsync, 3020),
        SLUICE_EXPORT(cuMemcpyPeerAsync, 4000),
        SLUICE_EXPORT(cuMemsetD16Async, 3020),
        SLUICE_EXPORT(cuMemsetD2D32Async, 3020),
        SLUICE_EXPORT(cuMemsetD32Async, 3020),
        SLUICE_EXPORT(cuMemsetD8, 3020),
        SLUICE_EXPORT(cuMemsetD8Async, 3020),
        SLUICE_EXPORT(cuModuleEnumerateFunctions, 12040),
        SLUICE_EXPORT(cuModuleGetFunction, 2000),
        SLUICE_EXPORT(cuModuleGetFunctionCount, 12040),
        SLUICE_EXPORT(cuModuleGetGlobal, 3020),
        SLUICE_EXPORT(cuModuleLoadData, 2000),
        SLUICE_EXPORT(cuModuleLoadDataEx, 2010),
        SLUICE_EXPORT(cuModuleUnload, 2000),
        SLUICE_EXPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050),
        SLUICE_EXPORT(cuPointerGetAttributes, 7000),
        SLUICE_EXPORT(cuStreamBeginCapture, 10010),
        SLUICE_EXPORT(cuStreamCreate, 2000),
        SLUICE_EXPORT(cuStreamCreateWithPriority, 5050),
        SLUICE_EXPORT(cuStreamDestroy, 4000),
        SLUICE_EXPORT(cuStreamEndCapture, 10000),
        SLUICE_EXPORT(cuStreamGetCtx, 9020),
        SLUICE_EXPORT(cuStreamGetFlags, 5050),
        SLUICE_EXPORT(cuStreamGetPriority, 5050),
        SLUICE_EXPORT(cuStreamIsCapturing, 10000),
        SLUICE_EXPORT(cuStreamQuery, 2000),
        SLUICE_EXPORT(cuStreamSynchronize, 2000),
        SLUICE_EXPORT(cuStreamWaitEvent, 3020),
        SLUICE_EXPORT(cuStreamWriteValue64, 11070),
        SLUICE_EXPORT(cuThreadExchangeStreamCaptureMode, 10010),
#if CUDA_VERSION >= 12080
        Export{"cuMemcpyBatchAsync", 12080,
               reinterpret_cast<void*>(PFN_cuMemcpyBatchAsync_v12080{sluice::host::copy_batch})},
#endif
#if CUDA_VERSION >= 13000
        SLUICE_EXPORT(cuMemcpyBatchAsync, 13000),
        Export{"cuCtxGetDevice", 13000, reinterpret_cast<void*>(cuCtxGetDevice_v2)},
        Export{"cuCtxSynchronize", 13000, reinterpret_cast<void*>(cuCtxSynchronize_v2)},
#endif
    };
    return table;
}

}  // namespace

CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
    if (!name || !address || version > sluice::host::limits::driver_version) return CUDA_ERROR_INVALID_VALUE;
    if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) return CUDA_ERROR_NOT_SUPPORTED;
    *address = nullptr;
    auto outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const Export& candidate : exports()) {
        if (candidate.name != name) continue;
        if (candidate.version <= version) *address = candidate.address;
        outcome = *address ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (status) *status = outcome;
    return CUDA_SUCCESS;
}
