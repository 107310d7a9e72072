// Solves Poisson's equation several times a block, and checks every solution.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "lanes/plain_calls.hpp"
#include "programs/poisson.hpp"
#include "programs/program.hpp"

namespace sluice::perf {
namespace {

// Of the residual's norm, as a share of the first one's.
constexpr double convergence = 1e-4;

// A residual would be a weak check, since the method recovers from some mistakes. So the solution must be the
// CPU's own iterate, from which rounding moves it by about 1e-14. A solve stops while its steps are still far
// larger than this limit, and a launch that is lost, repeated or out of order spoils a step with a stale
// vector or scalar. The only exceptions store what was there already, or what is never read.
constexpr double most_difference = 1e-9;

/// Keeps a block to about 20 ms on an H100.
std::size_t solves_per_block(int side) {
    return static_cast<std::size_t>(std::clamp(2048 * 2048 / side / side, 1, 16));
}

double enough_for(const std::vector<double>& charges) {
    return convergence * convergence * dot(charges, charges);
}

class PoissonProgram final : public Program {
public:
    PoissonProgram(int side, const std::vector<double>& tile, const std::vector<double>& charges)
        : expected_(mirror_tile(solve_tile(tile, enough_for(tile)), side)),
          enough_(enough_for(charges)),
          total_(solves_per_block(side) * charges.size()),
          solver_(poisson_matrix(side), stream_),
          charges_(copy_to_device(charges, stream_)) {}

    int run() override {
        int iterations = 0;
        for (std::size_t first = 0; first < total_; first += expected_.size()) {
            iterations += solver_.solve(charges_.get(), solutions_.get() + first, enough_);
        }
        return iterations;
    }

    void check() override {
        download_plain(found_.get(), solutions_.get(), total_, stream_);
        // Leaves NaNs, so that the next block cannot pass on this one's work.
        require(cudaMemsetAsync(solutions_.get(), 0xff, total_ * sizeof(double), stream_.get()),
                "cudaMemsetAsync");
        finish(stream_);
        for (std::size_t first = 0; first < total_; first += expected_.size())
            check_one(found_.get() + first);
    }

private:
    void check_one(const double* solution) const {
        for (std::size_t row = 0; row < expected_.size(); ++row) {
            if (std::abs(solution[row] - expected_[row]) <= most_difference) continue;
            std::ostringstream message;
            message << "wrong result: unknown " << row << " is off the CPU's by "
                    << solution[row] - expected_[row];
            throw std::runtime_error(message.str());
        }
    }

    std::vector<double> expected_;
    double enough_;
    std::size_t total_;  ///< unknowns in all of a block's solutions
    CudaStream stream_ = make_cuda_stream();
    ConjugateGradient solver_;
    DeviceArray<double> charges_;
    DeviceArray<double> solutions_ = make_device_array<double>(total_);
    PinnedArray<double> found_ = make_pinned_array<double>(total_);
};

}  // namespace

std::unique_ptr<Program> make_poisson_program(int side) {
    const std::vector<double> tile = tile_charges();
    return std::make_unique<PoissonProgram>(side, tile, mirror_tile(tile, side));
}

}  // namespace sluice::perf
