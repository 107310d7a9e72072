// What the analyser is fed, and what the CPU makes of it.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

namespace analyser {

inline constexpr float volts_per_count = 1.0F / 32768;

/// A tone in that bin, with some noise.
inline std::vector<std::int16_t> tone(unsigned bin, unsigned points, unsigned records) {
    std::minstd_rand noise(bin);
    std::vector<std::int16_t> samples(std::size_t{points} * records);
    for (std::size_t index = 0; index < samples.size(); ++index) {
        const double phase = 2 * std::numbers::pi * static_cast<double>(index * bin % points) / points;
        samples[index] =
            static_cast<std::int16_t>(12000 * std::sin(phase) + static_cast<double>(noise() % 8001) - 4000);
    }
    return samples;
}

/// In place, for a length that is a power of two: each pass merges transforms of half its length.
inline void transform(std::vector<std::complex<double>>& values) {
    const std::size_t half = values.size() / 2;
    std::vector<std::complex<double>> merged(values.size());
    for (std::size_t length = 1; length <= half; length *= 2) {
        for (std::size_t bin = 0; bin < length; ++bin) {
            const auto twiddle =
                std::polar(1.0, -std::numbers::pi * static_cast<double>(bin) / static_cast<double>(length));
            for (std::size_t index = bin; index < half; index += length) {
                const auto odd = twiddle * values[index + half];
                merged[2 * index - bin] = values[index] + odd;
                merged[2 * index - bin + length] = values[index] - odd;
            }
        }
        values.swap(merged);
    }
}

inline std::vector<double> mean_power(const std::vector<std::int16_t>& samples, unsigned points) {
    std::vector<double> power(points / 2 + 1);
    std::vector<std::complex<double>> record(points);
    for (std::size_t first = 0; first < samples.size(); first += points) {
        for (unsigned index = 0; index < points; ++index) {
            const double hann = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * index / points);
            record[index] = samples[first + index] * hann * volts_per_count;
        }
        transform(record);
        for (std::size_t bin = 0; bin < power.size(); ++bin)
            power[bin] += std::norm(record[bin]) * points / static_cast<double>(samples.size());
    }
    return power;
}

/// Every bin, the noise's too, within a thousandth.
inline bool matches(const std::vector<float>& power, const std::vector<double>& expected) {
    return std::ranges::equal(
        power, expected, [](float found, double right) { return std::abs(found - right) <= right / 1000; });
}

}  // namespace analyser
