#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

// Every driver function that Sluice calls: X(member, CUDA's name, version of the signature).
// The name is only ever pasted or stringified, because cuda.h defines many of them as macros.
#define SLUICE_DRIVER_ENTRY_POINTS(X)                                               \
    X(init, cuInit, 2000)                                                           \
    X(error_name, cuGetErrorName, 6000)                                             \
    X(error_string, cuGetErrorString, 6000)                                         \
    X(device_count, cuDeviceGetCount, 2000)                                         \
    X(device_get, cuDeviceGet, 2000)                                                \
    X(device_name, cuDeviceGetName, 2000)                                           \
    X(device_attribute, cuDeviceGetAttribute, 2000)                                 \
    X(device_memory, cuDeviceTotalMem, 3020)                                        \
    X(can_access_peer, cuDeviceCanAccessPeer, 4000)                                 \
    X(primary_retain, cuDevicePrimaryCtxRetain, 7000)                               \
    X(primary_release, cuDevicePrimaryCtxRelease, 11000)                            \
    X(context_push, cuCtxPushCurrent, 4000)                                         \
    X(context_pop, cuCtxPopCurrent, 4000)                                           \
    X(context_get_current, cuCtxGetCurrent, 4000)                                   \
    X(context_set_current, cuCtxSetCurrent, 4000)                                   \
    X(context_id, cuCtxGetId, 12000)                                                \
    X(context_get_limit, cuCtxGetLimit, 3010)                                       \
    X(context_set_limit, cuCtxSetLimit, 3010)                                       \
    X(priority_range, cuCtxGetStreamPriorityRange, 5050)                            \
    X(enable_peer_access, cuCtxEnablePeerAccess, 4000)                              \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010)              \
    X(memory_allocate, cuMemAlloc, 3020)                                            \
    X(memory_free, cuMemFree, 3020)                                                 \
    X(host_allocate, cuMemHostAlloc, 2020)                                          \
    X(host_free, cuMemFreeHost, 2000)                                               \
    X(host_register, cuMemHostRegister, 6050)                                       \
    X(host_unregister, cuMemHostUnregister, 4000)                                   \
    X(host_device_pointer, cuMemHostGetDevicePointer, 3020)                         \
    X(pointer_attributes, cuPointerGetAttributes, 7000)                             \
    X(copy_to_device, cuMemcpyHtoDAsync, 3020)                                      \
    X(copy_to_host, cuMemcpyDtoHAsync, 3020)                                        \
    X(copy_on_device, cuMemcpyDtoDAsync, 3020)                                      \
    X(copy_to_peer, cuMemcpyPeerAsync, 4000)                                        \
    X(copy_box_to_peer, cuMemcpy3DPeerAsync, 4000)                                  \
    X(copy_box, cuMemcpy3DAsync, 3020)                                              \
    X(fill_8, cuMemsetD8Async, 3020)                                                \
    X(fill_16, cuMemsetD16Async, 3020)                                              \
    X(fill_32, cuMemsetD32Async, 3020)                                              \
    X(fill_rows_32, cuMemsetD2D32Async, 3020)                                       \
    X(stream_create, cuStreamCreateWithPriority, 5050)                              \
    X(stream_destroy, cuStreamDestroy, 4000)                                        \
    X(stream_query, cuStreamQuery, 2000)                                            \
    X(stream_synchronize, cuStreamSynchronize, 2000)                                \
    X(stream_wait_event, cuStreamWaitEvent, 3020)                                   \
    X(stream_write, cuStreamWriteValue64, 11070)                                    \
    X(stream_is_capturing, cuStreamIsCapturing, 10000)                              \
    X(stream_end_capture, cuStreamEndCapture, 10000)                                \
    X(event_create, cuEventCreate, 2000)                                            \
    X(event_destroy, cuEventDestroy, 4000)                                          \
    X(event_record, cuEventRecord, 2000)                                            \
    X(event_query, cuEventQuery, 2000)                                              \
    X(event_elapsed, cuEventElapsedTime, 2000)                                      \
    X(module_load, cuModuleLoadDataEx, 2010)                                        \
    X(module_unload, cuModuleUnload, 2000)                                          \
    X(module_function_count, cuModuleGetFunctionCount, 12040)                       \
    X(module_functions, cuModuleEnumerateFunctions, 12040)                          \
    X(module_function, cuModuleGetFunction, 2000)                                   \
    X(module_global, cuModuleGetGlobal, 3020)                                       \
    X(function_load, cuFuncLoad, 12040)                                             \
    X(function_name, cuFuncGetName, 12030)                                          \
    X(function_parameter, cuFuncGetParamInfo, 12040)                                \
    X(function_attribute, cuFuncGetAttribute, 2020)                                 \
    X(function_set_attribute, cuFuncSetAttribute, 9000)                             \
    X(blocks_per_multiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(kernel_function, cuKernelGetFunction, 12000)                                  \
    X(launch, cuLaunchKernel, 4000)                                                 \
    X(launch_extended, cuLaunchKernelEx, 11060)                                     \
    X(graph_create, cuGraphCreate, 10000)                                           \
    X(graph_destroy, cuGraphDestroy, 10000)                                         \
    X(graph_add_kernel, cuGraphAddKernelNode, 12000)                                \
    X(graph_set_attribute, cuGraphKernelNodeSetAttribute, 11000)                    \
    X(graph_add_edges, cuGraphAddDependencies, 12030)                               \
    X(graph_instantiate, cuGraphInstantiateWithFlags, 11040)                        \
    X(graph_upload, cuGraphUpload, 11010)                                           \
    X(graph_patch, cuGraphExecKernelNodeSetParams, 12000)                           \
    X(graph_launch, cuGraphLaunch, 10000)                                           \
    X(graph_exec_destroy, cuGraphExecDestroy, 10000)

// Those that an older driver lacks, whose members are then null. Older headers leave them out altogether.
#if CUDA_VERSION >= 12080
#define SLUICE_OPTIONAL_DRIVER_ENTRY_POINTS(X) X(copy_batch_with_attributes, cuMemcpyBatchAsync, 12080)
#else
#define SLUICE_OPTIONAL_DRIVER_ENTRY_POINTS(X)
#endif

#define SLUICE_ALL_DRIVER_ENTRY_POINTS(X) SLUICE_DRIVER_ENTRY_POINTS(X) SLUICE_OPTIONAL_DRIVER_ENTRY_POINTS(X)
