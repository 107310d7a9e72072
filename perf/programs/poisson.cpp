#include "programs/poisson.hpp"

#include <numeric>
#include <random>

#include "programs/program.hpp"

namespace sluice::perf {
namespace {

constexpr std::size_t tile_width = tile_side - 1;

struct Image {
    std::size_t index;
    double sign;
};

/// Where in the tile the unknown at this place along an axis comes from.
Image image_of(std::size_t place) {
    const std::size_t corner = (place + 1) % tile_side;
    if (corner == 0) return {0, 0};
    return (place + 1) / tile_side % 2 == 0 ? Image{corner - 1, 1} : Image{tile_width - corner, -1};
}

/// Does without the matrix, so that a mistake in that shows too.
std::vector<double> tile_laplacian(const std::vector<double>& values) {
    std::vector<double> result(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        result[index] = 4 * values[index];
        if (index % tile_width != 0) result[index] -= values[index - 1];
        if ((index + 1) % tile_width != 0) result[index] -= values[index + 1];
        if (index >= tile_width) result[index] -= values[index - tile_width];
        if (index + tile_width < values.size()) result[index] -= values[index + tile_width];
    }
    return result;
}

}  // namespace

SparseMatrix poisson_matrix(int side) {
    const int width = side - 1;
    const int rows = width * width;
    SparseMatrix matrix;
    matrix.columns.reserve(5 * static_cast<std::size_t>(rows));
    matrix.values.reserve(matrix.columns.capacity());
    const auto add = [&](int column, double value) {
        matrix.columns.push_back(column);
        matrix.values.push_back(value);
    };
    for (int row = 0; row < rows; ++row) {
        if (row >= width) add(row - width, -1);
        if (row % width != 0) add(row - 1, -1);
        add(row, 4);
        if ((row + 1) % width != 0) add(row + 1, -1);
        if (row + width < rows) add(row + width, -1);
        matrix.row_starts.push_back(static_cast<int>(matrix.columns.size()));
    }
    return matrix;
}

std::vector<double> tile_charges() {
    std::mt19937 random;
    std::vector<double> charges(tile_width * tile_width);
    for (double& charge : charges) charge = static_cast<double>(random()) * 0x1p-31 - 1;
    return charges;
}

std::vector<double> mirror_tile(const std::vector<double>& tile, int side) {
    const auto width = static_cast<std::size_t>(side - 1);
    std::vector<double> grid(width * width);
    for (std::size_t y = 0; y < width; ++y) {
        const Image row = image_of(y);
        for (std::size_t x = 0; x < width; ++x) {
            const Image column = image_of(x);
            grid[y * width + x] = row.sign * column.sign * tile[row.index * tile_width + column.index];
        }
    }
    return grid;
}

double dot(const std::vector<double>& left, const std::vector<double>& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

std::vector<double> solve_tile(const std::vector<double>& charges, double enough) {
    std::vector<double> x(charges.size());
    std::vector<double> residual = charges;
    std::vector<double> direction = charges;
    double norm = dot(residual, residual);
    for (int done = 0; done % ConjugateGradient::iterations_per_test != 0 || norm > enough; ++done) {
        const std::vector<double> product = tile_laplacian(direction);
        const double alpha = norm / dot(direction, product);
        for (std::size_t row = 0; row < x.size(); ++row) {
            x[row] += alpha * direction[row];
            residual[row] -= alpha * product[row];
        }
        const double new_norm = dot(residual, residual);
        const double beta = new_norm / norm;
        for (std::size_t row = 0; row < x.size(); ++row)
            direction[row] = residual[row] + beta * direction[row];
        norm = new_norm;
    }
    return x;
}

}  // namespace sluice::perf
