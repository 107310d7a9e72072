#pragma once

#include <cuda_runtime_api.h>

#include <memory>

struct cublasContext;  // NOLINT(readability-identifier-naming): the name is cuBLAS's

namespace sluice::perf {

/// Owns a cuBLAS handle on the current device. One thread uses it at a time.
class Cublas {
public:
    /// The first one loads the library, so that the program starts without it. Throws if it is missing.
    Cublas();

    /// Queues `product = left * right`, for square, column-major matrices in device memory.
    void multiply(cudaStream_t stream, int order, const float* left, const float* right, float* product);

    /// On the default stream: x = factor * x; y += factor * x; and a dot product, which waits for its result.
    void scale(int length, float factor, float* x);
    void add_scaled(int length, float factor, const float* x, float* y);
    float dot(int length, const float* x, const float* y);

private:
    std::shared_ptr<cublasContext> handle_;
    cudaStream_t stream_ = nullptr;
};

}  // namespace sluice::perf
