// The plain side's copies and waits, checked. Counts are in elements.
#pragma once

#include <vector>

#include "lanes/cuda_owners.hpp"

namespace sluice::perf {

template <class T>
void upload_plain(T* destination, const T* source, std::size_t count, const CudaStream& stream) {
    require(cudaMemcpyAsync(destination, source, count * sizeof(T), cudaMemcpyHostToDevice, stream.get()),
            "cudaMemcpyAsync");
}

template <class T>
void download_plain(T* destination, const T* source, std::size_t count, const CudaStream& stream) {
    require(cudaMemcpyAsync(destination, source, count * sizeof(T), cudaMemcpyDeviceToHost, stream.get()),
            "cudaMemcpyAsync");
}

/// Also reports a launch of this thread's that failed.
inline void finish(const CudaStream& stream) {
    require(cudaGetLastError(), "kernel launch");
    require(cudaStreamSynchronize(stream.get()), "cudaStreamSynchronize");
}

template <class T>
DeviceArray<T> copy_to_device(const std::vector<T>& source, const CudaStream& stream) {
    DeviceArray<T> copy = make_device_array<T>(source.size());
    upload_plain(copy.get(), source.data(), source.size(), stream);
    finish(stream);
    return copy;
}

}  // namespace sluice::perf
