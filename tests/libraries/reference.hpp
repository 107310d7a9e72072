// Transforms and products by their definitions, and what else these tests share.
#pragma once

#include "support/rig.hpp"

namespace sluice::test {

// Real numbers, or complex ones as pairs.
using Reals = std::vector<double>;

// From -1 to 1. Each is exact as a float, and needs more bits than TF32 has.
[[nodiscard]] Reals random_reals(std::size_t count, std::uint64_t seed = 1);

// Of a forward or inverse transform, or a real forward one.
[[nodiscard]] Reals transformed(const FftOptions& options, const Reals& source);

// The forward transform of complex points that are all 0 but for a 1 at `position`.
[[nodiscard]] Reals transformed_impulse(std::size_t width, std::size_t position);

[[nodiscard]] Reals multiplied(const Product& product, Reals c, const Reals& a, const Reals& b);
[[nodiscard]] Reals scaled_and_shifted(Reals values, double factor, double offset);

// The largest difference, as a share of the largest expected value. Infinite for a NaN or another size.
[[nodiscard]] double relative_error(const Reals& actual, const Reals& expected);

template <class T>
inline constexpr double tolerance = sizeof(T) == sizeof(float) ? 1e-5 : 1e-12;

template <class T>
[[nodiscard]] Buffer<T> uploaded(const Rig& rig, const Reals& values) {
    Buffer<T> buffer = rig.device.allocate<T>(values.size());
    finish(rig.stream.upload(buffer, std::vector<T>(values.begin(), values.end())));
    return buffer;
}

template <class T>
[[nodiscard]] Reals fetched(const Rig& rig, const BufferView<T>& view) {
    const std::vector<T> values = rig.read(view);
    return {values.begin(), values.end()};
}

[[nodiscard]] inline sluice_argument place_in(sluice_buffer buffer, std::uint64_t offset = 0) {
    return {nullptr, 0, buffer, offset};
}

}  // namespace sluice::test
