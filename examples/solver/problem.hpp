// Poisson's equation on a square grid, with zeros around it.
#pragma once

#include <span>
#include <stdexcept>
#include <vector>

namespace solver {

struct Problem {
    static constexpr int iterations_per_test = 16;
    static constexpr int most_iterations = 4096;

    explicit Problem(unsigned grid_side) : side(grid_side), sources(side * side) {
        for (unsigned index = 0; index != sources.size(); ++index) {
            sources[index] = index * 7919 % 101 / 50.0 - 1;
            norm += sources[index] * sources[index];
        }
    }

    [[nodiscard]] bool is_solved_at(double squared_residual) const { return squared_residual < 1e-16 * norm; }

    /// Works out the residual afresh, on the CPU.
    void check(std::span<const double> solution) const {
        const auto at = [&](unsigned row, unsigned column) {
            return row < side && column < side ? solution[row * side + column] : 0;
        };
        double squares = 0;
        for (unsigned index = 0; index != sources.size(); ++index) {
            const unsigned row = index / side;
            const unsigned column = index % side;
            const double residual = sources[index] - 4 * at(row, column) + at(row - 1, column) +
                                    at(row + 1, column) + at(row, column - 1) + at(row, column + 1);
            squares += residual * residual;
        }
        if (!is_solved_at(squares / 4)) throw std::runtime_error("wrong result: the residual is too large");
    }

    unsigned side;
    std::vector<double> sources;
    double norm = 0;
};

}  // namespace solver
