// cuBLAS's names for a matrix product, on the CPU. Like cuBLAS, it keeps partial sums in the caller's
// workspace.
#include <algorithm>
#include <new>
#include <span>

#include "stream_order.hpp"

struct sluice::cublas::State {
    CUstream stream = nullptr;
    std::span<double> workspace;
};

namespace sluice::stand_in {
namespace {

using cublas::Operation;
using cublas::State;
using Verdict = cublas::Result;

template <class Real>
struct Factor {
    const Real* values;
    std::size_t pitch;
    bool is_transposed;

    [[nodiscard]] double at(std::size_t row, std::size_t column) const {
        return is_transposed ? values[row * pitch + column] : values[column * pitch + row];
    }
};

template <class Real>
struct Multiplication {
    std::size_t rows, columns, depth;
    double alpha, beta;
    Factor<Real> a, b;
    Real* c;
    std::size_t c_pitch;
    std::span<double> workspace;

    void operator()() const {
        for (std::size_t column = 0; column < columns; ++column) {
            for (std::size_t first = 0; first < rows; first += workspace.size())
                compute(column, first, workspace.first(std::min(workspace.size(), rows - first)));
        }
    }

    /// What has a factor of zero is not read.
    void compute(std::size_t column, std::size_t first, std::span<double> sums) const {
        std::fill(sums.begin(), sums.end(), 0.0);
        for (std::size_t inner = 0; inner < depth && alpha != 0; ++inner) {
            const double factor = b.at(inner, column);
            for (std::size_t row = 0; row < sums.size(); ++row)
                sums[row] += a.at(first + row, inner) * factor;
        }
        Real* const results = c + column * c_pitch + first;
        for (std::size_t row = 0; row < sums.size(); ++row)
            results[row] = static_cast<Real>(alpha * sums[row] + (beta != 0 ? beta * results[row] : 0));
    }
};

template <class Real>
Verdict multiply(const State& state, Operation on_a, Operation on_b, int rows, int columns, int depth,
                 Real alpha, const Real* a, int a_pitch, const Real* b, int b_pitch, Real beta, Real* c,
                 int c_pitch) {
    const bool turns_a = on_a == Operation::transpose;
    const bool turns_b = on_b == Operation::transpose;
    if (std::min({rows, columns, depth}) < 0 || a_pitch < std::max(turns_a ? depth : rows, 1) ||
        b_pitch < std::max(turns_b ? columns : depth, 1) || c_pitch < std::max(rows, 1)) {
        return Verdict::invalid_value;
    }
    if (state.workspace.empty()) return Verdict::no_memory;
    const auto size = [](int count) { return static_cast<std::size_t>(count); };
    const Multiplication<Real> job{size(rows),
                                   size(columns),
                                   size(depth),
                                   alpha,
                                   beta,
                                   {a, size(a_pitch), turns_a},
                                   {b, size(b_pitch), turns_b},
                                   c,
                                   size(c_pitch),
                                   state.workspace};
    return enqueue(state.stream, job) ? Verdict::success : Verdict::failed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are cuBLAS's

SLUICE_STAND_IN Verdict cublasCreate_v2(State** state) {
    *state = new (std::nothrow) State;
    return *state != nullptr ? Verdict::success : Verdict::no_memory;
}

SLUICE_STAND_IN Verdict cublasDestroy_v2(State* state) {
    delete state;
    return Verdict::success;
}

SLUICE_STAND_IN Verdict cublasSetStream_v2(State* state, CUstream stream) {
    *state = {stream, {}};
    return Verdict::success;
}

SLUICE_STAND_IN Verdict cublasSetWorkspace_v2(State* state, void* area, std::size_t bytes) {
    state->workspace = {static_cast<double*>(area), bytes / sizeof(double)};
    return Verdict::success;
}

/// It sums in double precision in every mode.
SLUICE_STAND_IN Verdict cublasSetMathMode(State* /*state*/, cublas::Math /*math*/) {
    return Verdict::success;
}

SLUICE_STAND_IN Verdict cublasSgemm_v2(State* state, Operation on_a, Operation on_b, int rows, int columns,
                                       int depth, const float* alpha, const float* a, int a_pitch,
                                       const float* b, int b_pitch, const float* beta, float* c,
                                       int c_pitch) {
    return multiply(*state, on_a, on_b, rows, columns, depth, *alpha, a, a_pitch, b, b_pitch, *beta, c,
                    c_pitch);
}

SLUICE_STAND_IN Verdict cublasDgemm_v2(State* state, Operation on_a, Operation on_b, int rows, int columns,
                                       int depth, const double* alpha, const double* a, int a_pitch,
                                       const double* b, int b_pitch, const double* beta, double* c,
                                       int c_pitch) {
    return multiply(*state, on_a, on_b, rows, columns, depth, *alpha, a, a_pitch, b, b_pitch, *beta, c,
                    c_pitch);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::stand_in
