#include "programs/conjugate_gradient.hpp"

#include <cub/block/block_reduce.cuh>

#include <algorithm>
#include <utility>

#include "lanes/plain_calls.hpp"

namespace sluice::perf {
namespace {

constexpr int block_threads = 256;

// About as many as an H100 holds at once, and few enough for one block to add up their sums.
constexpr int most_blocks = 1024;

__device__ int first_row() { return blockIdx.x * block_threads + threadIdx.x; }
__device__ int row_stride() { return gridDim.x * block_threads; }

__device__ void store_block_sum(double term, double* sums) {
    using Reduce = cub::BlockReduce<double, block_threads>;
    __shared__ Reduce::TempStorage storage;
    const double sum = Reduce(storage).Sum(term);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void add_up(int count, const double* partial_sums, double* total) {
    double sum = 0;
    for (int index = threadIdx.x; index < count; index += block_threads) sum += partial_sums[index];
    store_block_sum(sum, total);
}

__global__ void start(int rows, const double* b, double* x, double* residual, double* direction,
                      double* partial_sums) {
    double norm = 0;
    for (int row = first_row(); row < rows; row += row_stride()) {
        const double value = b[row];
        x[row] = 0;
        residual[row] = value;
        direction[row] = value;
        norm += value * value;
    }
    store_block_sum(norm, partial_sums);
}

__global__ void multiply(int rows, const int* row_starts, const int* columns, const double* values,
                         const double* direction, double* product, double* partial_sums) {
    double curvature = 0;
    for (int row = first_row(); row < rows; row += row_stride()) {
        double sum = 0;
        for (int entry = row_starts[row]; entry < row_starts[row + 1]; ++entry) {
            sum += values[entry] * direction[columns[entry]];
        }
        product[row] = sum;
        curvature += sum * direction[row];
    }
    store_block_sum(curvature, partial_sums);
}

__global__ void descend(int rows, const double* old_norm, const double* curvature, const double* direction,
                        const double* product, double* x, double* residual, double* partial_sums) {
    const double alpha = *old_norm / *curvature;
    double norm = 0;
    for (int row = first_row(); row < rows; row += row_stride()) {
        const double value = residual[row] - alpha * product[row];
        x[row] += alpha * direction[row];
        residual[row] = value;
        norm += value * value;
    }
    store_block_sum(norm, partial_sums);
}

__global__ void turn(int rows, const double* old_norm, const double* new_norm, const double* residual,
                     double* direction) {
    const double beta = *new_norm / *old_norm;
    for (int row = first_row(); row < rows; row += row_stride()) {
        direction[row] = residual[row] + beta * direction[row];
    }
}

}  // namespace

ConjugateGradient::ConjugateGradient(const SparseMatrix& matrix, const CudaStream& stream)
    : stream_(stream),
      rows_(matrix.rows()),
      blocks_(std::min((rows_ + block_threads - 1) / block_threads, most_blocks)),
      row_starts_(copy_to_device(matrix.row_starts, stream)),
      columns_(copy_to_device(matrix.columns, stream)),
      values_(copy_to_device(matrix.values, stream)),
      residual_(make_device_array<double>(rows_)),
      direction_(make_device_array<double>(rows_)),
      product_(make_device_array<double>(rows_)),
      partial_sums_(make_device_array<double>(blocks_)) {}

int ConjugateGradient::solve(const double* b, double* x, double enough) {
    const cudaStream_t stream = stream_.get();
    double* norm = norms_.get();
    double* next_norm = norm + 1;
    start<<<blocks_, block_threads, 0, stream>>>(rows_, b, x, residual_.get(), direction_.get(),
                                                 partial_sums_.get());
    add_up<<<1, block_threads, 0, stream>>>(blocks_, partial_sums_.get(), norm);
    for (int iteration = 1; iteration <= most_iterations; ++iteration) {
        iterate(x, norm, next_norm);
        std::swap(norm, next_norm);
        if (iteration % iterations_per_test != 0) continue;
        download_plain(host_norm_.get(), norm, 1, stream_);
        finish(stream_);
        if (*host_norm_ <= enough) return iteration;
    }
    throw std::runtime_error("wrong result: the conjugate gradient does not converge");
}

void ConjugateGradient::iterate(double* x, const double* old_norm, double* new_norm) {
    const cudaStream_t stream = stream_.get();
    double* const sums = partial_sums_.get();
    multiply<<<blocks_, block_threads, 0, stream>>>(rows_, row_starts_.get(), columns_.get(), values_.get(),
                                                    direction_.get(), product_.get(), sums);
    add_up<<<1, block_threads, 0, stream>>>(blocks_, sums, curvature_.get());
    descend<<<blocks_, block_threads, 0, stream>>>(rows_, old_norm, curvature_.get(), direction_.get(),
                                                   product_.get(), x, residual_.get(), sums);
    add_up<<<1, block_threads, 0, stream>>>(blocks_, sums, new_norm);
    turn<<<blocks_, block_threads, 0, stream>>>(rows_, old_norm, new_norm, residual_.get(), direction_.get());
}

}  // namespace sluice::perf
