#include "algebra.hpp"

#include <cublas_v2.h>
#include <cub/device/device_reduce.cuh>

#include <stdexcept>
#include <string>

namespace solver {
namespace {

template <class Status>
void check(Status status, const char* call) {
    if (status != Status{})
        throw std::runtime_error(call + (" failed with status " + std::to_string(status)));
}

struct Square {
    __host__ __device__ double operator()(double value) const { return value * value; }
};

class OnGpu final : public Algebra {
public:
    explicit OnGpu(int length) : length_(length) {
        cublasHandle_t handle = nullptr;
        check(cublasCreate(&handle), "cublasCreate");
        blas_.reset(handle, cublasDestroy);
        check(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE), "cublasSetPointerMode");
        // With no scratch memory, CUB only says how much it needs.
        sum_squares(nullptr, nullptr, nullptr);
        void* scratch = nullptr;
        check(cudaMalloc(&scratch, scratch_bytes_), "cudaMalloc");
        scratch_.reset(scratch, cudaFree);
    }

    void dot(cudaStream_t stream, const double* x, const double* y, double* result) override {
        check(cublasDdot(blas_on(stream), length_, x, 1, y, 1, result), "cublasDdot");
    }

    void add_scaled(cudaStream_t stream, const double* factor, const double* x, double* y) override {
        check(cublasDaxpy(blas_on(stream), length_, factor, x, 1, y, 1), "cublasDaxpy");
    }

    void sum_squares(cudaStream_t stream, const double* x, double* result) override {
        check(cub::DeviceReduce::TransformReduce(scratch_.get(), scratch_bytes_, x, result, length_,
                                                 cuda::std::plus<double>(), Square(), 0.0, stream),
              "cub::DeviceReduce");
    }

private:
    cublasHandle_t blas_on(cudaStream_t stream) {
        if (stream != stream_) check(cublasSetStream(blas_.get(), stream_ = stream), "cublasSetStream");
        return blas_.get();
    }

    int length_;
    std::shared_ptr<cublasContext> blas_;
    cudaStream_t stream_ = nullptr;
    std::shared_ptr<void> scratch_;
    std::size_t scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Algebra> algebra_on_gpu(int length) { return std::make_unique<OnGpu>(length); }

}  // namespace solver
