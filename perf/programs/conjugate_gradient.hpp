#pragma once

#include <vector>

#include "lanes/cuda_owners.hpp"

namespace sluice::perf {

/// Compressed sparse rows.
struct SparseMatrix {
    std::vector<int> row_starts{0};
    std::vector<int> columns;
    std::vector<double> values;

    [[nodiscard]] int rows() const { return static_cast<int>(row_starts.size()) - 1; }
};

/// Solves A x = b for a symmetric positive definite A, with five kernels an iteration. Scalars stay on the
/// device, and sums are taken in a fixed order, so results repeat.
class ConjugateGradient {
public:
    /// Reading the residual waits for the GPU, so it is done only this often.
    static constexpr int iterations_per_test = 10;
    static constexpr int most_iterations = 1000;

    ConjugateGradient(const SparseMatrix& matrix, const CudaStream& stream);

    /// Starts from zero, and stops once the residual's squared norm is at most `enough`. `b` and `x` are on
    /// the device. Returns the number of iterations.
    int solve(const double* b, double* x, double enough);

private:
    void iterate(double* x, const double* old_norm, double* new_norm);

    const CudaStream& stream_;
    int rows_;
    int blocks_;
    DeviceArray<int> row_starts_;
    DeviceArray<int> columns_;
    DeviceArray<double> values_;
    DeviceArray<double> residual_;
    DeviceArray<double> direction_;
    DeviceArray<double> product_;
    DeviceArray<double> partial_sums_;
    DeviceArray<double> curvature_ = make_device_array<double>(1);
    DeviceArray<double> norms_ = make_device_array<double>(2);  ///< squared; the last two residuals'
    PinnedArray<double> host_norm_ = make_pinned_array<double>(1);
};

}  // namespace sluice::perf
