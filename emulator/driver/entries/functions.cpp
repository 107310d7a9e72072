#include "invocation.hpp"

using namespace sluice::host;

namespace {

std::shared_ptr<Function> current_function(CUfunction handle) {
    return find_in<Function>(current_context(), handle);
}

std::size_t cluster_axis(CUfunction_attribute attribute) {
    return static_cast<std::size_t>(attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
}

int attribute_value(const Function& function, CUfunction_attribute attribute) {
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
            return limits::block_threads;
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            return function.dynamic_shared_limit;
        case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
            return 90;
        case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
            return function.required_cluster == Cluster{} ? 0 : 1;
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
            return static_cast<int>(function.required_cluster[cluster_axis(attribute)]);
        // No static shared memory and no local memory.
        default:
            require(attribute < CU_FUNC_ATTRIBUTE_MAX);
            return 0;
    }
}

void set_attribute(Function& function, CUfunction_attribute attribute, int value) {
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            require(value >= 0 && value <= limits::shared_bytes_opted_in);
            function.dynamic_shared_limit = value;
            return;
        // A native module cannot declare a cluster, so this is how a kernel comes to require one.
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
            require(value >= 0);
            function.required_cluster[cluster_axis(attribute)] = static_cast<unsigned>(value);
            return;
        default:
            throw Error{CUDA_ERROR_NOT_SUPPORTED};
    }
}

}  // namespace

// A module's functions are all loaded with it.
CUresult cuFuncLoad(CUfunction handle) {
    return entry([&](Lock&) { current_function(handle); });
}

CUresult cuFuncGetName(const char** name, CUfunction handle) {
    return entry([&](Lock&) { required(name) = current_function(handle)->kernel.name; });
}

CUresult cuFuncGetParamInfo(CUfunction handle, std::size_t index, std::size_t* offset, std::size_t* size) {
    return entry([&](Lock&) {
        const sluice::native::Kernel& kernel = current_function(handle)->kernel;
        require(index < kernel.parameter_count);
        required(offset) = kernel.parameters[index].offset;
        if (size) *size = kernel.parameters[index].size;
    });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
    return entry([&](Lock&) { required(value) = attribute_value(*current_function(handle), attribute); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    return entry([&](Lock&) { set_attribute(*current_function(handle), attribute, value); });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction handle, int threads,
                                                     std::size_t shared_bytes) {
    return entry([&](Lock&) {
        const auto function = current_function(handle);
        require(threads > 0);
        required(blocks) = function->resident_blocks(threads, shared_bytes);
    });
}

// A function may stand in for its own CUkernel.
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
    return entry([&](Lock&) {
        current_function(function_of(kernel));
        required(function) = function_of(kernel);
    });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
    return entry(
        [&](Lock&) { required(name) = find<Function>(find<LibraryKernel>(kernel)->function)->kernel.name; });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice /*device*/) {
    return entry([&](Lock&) {
        set_attribute(*find<Function>(find<LibraryKernel>(kernel)->function), attribute, value);
    });
}
