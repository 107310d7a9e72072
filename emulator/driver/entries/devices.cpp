#include <cstdio>

#include "context.hpp"
#include "stream.hpp"

using namespace sluice::host;

namespace {

int attribute_value(CUdevice_attribute attribute) {
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
            return limits::block_threads;
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
            return limits::block[0];
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
            return limits::block[1];
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
            return limits::block[2];
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
            return limits::grid[0];
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
            return limits::grid[1];
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
            return limits::grid[2];
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
            return limits::shared_bytes;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
            return limits::shared_bytes_opted_in;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
            return limits::multiprocessor_shared_bytes;
        case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
            return limits::reserved_shared_bytes;
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
            return limits::multiprocessor_blocks;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
            return limits::multiprocessor_threads;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
            return limits::multiprocessors;
        case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
            return limits::pitch;
        case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
        case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
            return 65'536;
        case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
            return limits::warp_threads;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
            return 9;
        case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
        case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
        case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
        case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
        case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
        case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
        case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
        case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
            return 1;
        case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
            return is_like_wddm() ? 0 : 1;
        default:
            require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
            return 0;
    }
}

}  // namespace

CUresult cuInit(unsigned flags) {
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    initialize();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    if (!version) return CUDA_ERROR_INVALID_VALUE;
    *version = limits::driver_version;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    return entry([&](Lock&) { required(count) = limits::devices; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return entry([&](Lock&) { required(device) = context_of(ordinal).device(); });
}

CUresult cuDeviceGetName(char* name, int capacity, CUdevice device) {
    return entry([&](Lock&) {
        context_of(device);
        require(name != nullptr && capacity > 0);
        std::snprintf(name, static_cast<std::size_t>(capacity), "Sluice host device");
    });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    return entry([&](Lock&) {
        context_of(device);
        required(value) = attribute_value(attribute);
    });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
    return entry([&](Lock&) {
        context_of(device);
        required(bytes) = limits::device_memory;
    });
}
