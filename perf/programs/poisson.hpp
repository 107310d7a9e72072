// Poisson's equation on a square grid, held at zero on its edges. The unknowns are the inner corners of the
// cells, row by row, so there are `side - 1` each way.
#pragma once

#include "programs/conjugate_gradient.hpp"

namespace sluice::perf {

/// The five-point Laplacian.
SparseMatrix poisson_matrix(int side);

/// Random charges on one tile.
std::vector<double> tile_charges();

/// Covers a grid with mirror images of a tile's values, of alternating sign. They cancel on the tiles' edges,
/// so each iterate for mirrored charges is the tile's own iterate, mirrored.
std::vector<double> mirror_tile(const std::vector<double>& tile, int side);

double dot(const std::vector<double>& left, const std::vector<double>& right);

/// What ConjugateGradient::solve gives for one tile, computed on the CPU.
std::vector<double> solve_tile(const std::vector<double>& charges, double enough);

}  // namespace sluice::perf
