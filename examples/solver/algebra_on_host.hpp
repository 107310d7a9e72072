// The host device has no cuBLAS or CUB, but its memory is the CPU's.
#pragma once

#include <numeric>

#include "algebra.hpp"
#include "driver_api.hpp"

namespace solver {

class AlgebraOnHost final : public Algebra {
public:
    explicit AlgebraOnHost(int length) : length_(length) {}

    void dot(CUstream stream, const double* x, const double* y, double* result) override {
        DRIVER(cuStreamSynchronize, stream);
        *result = std::inner_product(x, x + length_, y, 0.0);
    }

    void add_scaled(CUstream stream, const double* factor, const double* x, double* y) override {
        DRIVER(cuStreamSynchronize, stream);
        for (int index = 0; index != length_; ++index) y[index] += *factor * x[index];
    }

    void sum_squares(CUstream stream, const double* x, double* result) override { dot(stream, x, x, result); }

private:
    int length_;
};

/// Needs the device's context current.
inline std::unique_ptr<Algebra> make_algebra(int length) {
    return example::is_on_host() ? std::make_unique<AlgebraOnHost>(length) : algebra_on_gpu(length);
}

}  // namespace solver
