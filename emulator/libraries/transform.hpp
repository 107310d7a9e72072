#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace sluice::stand_in {

using Point = std::complex<double>;

/// The forward Fourier transform of one length, in O(n log n): radix 2 for a power of two, and otherwise
/// Bluestein's convolution. It is constant, so any thread may use it.
class Transform {
public:
    explicit Transform(std::size_t length);

    /// How many points `run` needs as scratch.
    [[nodiscard]] std::size_t scratch_points() const { return padded_; }

    /// In place, on points that lie `stride` apart.
    void run(Point* points, std::size_t stride, Point* scratch) const;

private:
    void run_padded(Point* points) const;

    std::size_t length_;
    std::size_t padded_;
    std::vector<Point> twiddles_;
    /// Empty for a power of two.
    std::vector<Point> chirp_;
    std::vector<Point> filter_;
};

}  // namespace sluice::stand_in
