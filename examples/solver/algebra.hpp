// The library calls of a solver, which know nothing of Sluice. All pointers are the device's.
#pragma once

#include <memory>

struct CUstream_st;  // NOLINT(readability-identifier-naming): the name is CUDA's

namespace solver {

class Algebra {
public:
    Algebra() = default;
    Algebra(const Algebra&) = delete;
    Algebra& operator=(const Algebra&) = delete;
    virtual ~Algebra() = default;

    virtual void dot(CUstream_st* stream, const double* x, const double* y, double* result) = 0;
    /// y += *factor * x
    virtual void add_scaled(CUstream_st* stream, const double* factor, const double* x, double* y) = 0;
    virtual void sum_squares(CUstream_st* stream, const double* x, double* result) = 0;
};

/// By cuBLAS and CUB, on the current device, for vectors of that length.
std::unique_ptr<Algebra> algebra_on_gpu(int length);

}  // namespace solver
