#include "transform.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

namespace sluice::stand_in {
namespace {

Point clockwise(std::size_t part, std::size_t whole) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(part) / static_cast<double>(whole));
}

/// Without the standard product's slow care for infinities.
Point times(Point a, Point b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

Transform::Transform(std::size_t length)
    : length_(length), padded_(std::has_single_bit(length) ? length : std::bit_ceil(2 * length - 1)) {
    // The twiddles of the pass that joins halves of n points start at n.
    twiddles_.resize(padded_);
    for (std::size_t half = 1; half < padded_; half *= 2) {
        for (std::size_t index = 0; index < half; ++index)
            twiddles_[half + index] = clockwise(index, 2 * half);
    }
    if (padded_ == length_) return;
    chirp_.resize(length_);
    filter_.resize(padded_);
    for (std::size_t index = 0; index < length_; ++index) {
        chirp_[index] = clockwise(index * index % (2 * length_), 2 * length_);
        filter_[index] = filter_[(padded_ - index) % padded_] =
            std::conj(chirp_[index]) / static_cast<double>(padded_);
    }
    run_padded(filter_.data());
}

void Transform::run_padded(Point* points) const {
    for (std::size_t index = 1, reversed = 0; index < padded_; ++index) {
        std::size_t bit = padded_ / 2;
        for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
        reversed |= bit;
        if (index < reversed) std::swap(points[index], points[reversed]);
    }
    for (std::size_t half = 1; half < padded_; half *= 2) {
        for (Point* pair = points; pair != points + padded_; pair += 2 * half) {
            for (std::size_t index = 0; index < half; ++index) {
                const Point odd = times(pair[half + index], twiddles_[half + index]);
                pair[half + index] = pair[index] - odd;
                pair[index] += odd;
            }
        }
    }
}

void Transform::run(Point* points, std::size_t stride, Point* scratch) const {
    if (chirp_.empty() && stride == 1) return run_padded(points);
    if (chirp_.empty()) {
        for (std::size_t index = 0; index < length_; ++index) scratch[index] = points[index * stride];
        run_padded(scratch);
        for (std::size_t index = 0; index < length_; ++index) points[index * stride] = scratch[index];
        return;
    }
    for (std::size_t index = 0; index < length_; ++index)
        scratch[index] = times(points[index * stride], chirp_[index]);
    std::fill(scratch + length_, scratch + padded_, Point());
    run_padded(scratch);
    // Conjugating before and after makes the second transform an inverse one.
    for (std::size_t index = 0; index < padded_; ++index)
        scratch[index] = std::conj(times(scratch[index], filter_[index]));
    run_padded(scratch);
    for (std::size_t index = 0; index < length_; ++index)
        points[index * stride] = times(std::conj(scratch[index]), chirp_[index]);
}

}  // namespace sluice::stand_in
