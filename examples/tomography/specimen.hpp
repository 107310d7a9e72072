// A tilted mirror: the spectra that a camera would see of it, and the image that they should give.
#pragma once

#include <cmath>
#include <numbers>
#include <span>

#include "example.hpp"
#include "scan.hpp"

namespace tomography {

class Specimen {
public:
    /// Each position gives another image.
    explicit Specimen(unsigned position) : position_(position) {}

    void expose(std::span<std::uint16_t> samples) const {
        for (unsigned index = 0; index != samples.size(); ++index) {
            const double turns =
                depth_in(index / samples_per_line) * (index % samples_per_line) / double{samples_per_line};
            samples[index] = static_cast<std::uint16_t>(
                std::lround(dark_level + swing * std::cos(2 * std::numbers::pi * turns)));
        }
    }

    /// A Hann window leaves a cosine a quarter of its sum in one bin, an eighth in each neighbour, and
    /// nothing in the rest.
    void check(std::span<const std::uint8_t> image, const Statistics& statistics) const {
        const double peak = contrast * std::log(1 + std::pow(swing * samples_per_line / 4, 2));
        const double shoulder = peak - contrast * std::log(4);
        Statistics expected{};
        for (unsigned index = 0; index != image.size(); ++index) {
            const int distance = std::abs(static_cast<int>(index % depths - depth_in(index / depths)));
            const bool is_right = distance > 1
                                      ? image[index] < peak / 2
                                      : std::abs(image[index] - (distance == 0 ? peak : shoulder)) < 1.5;
            if (!is_right) throw std::runtime_error("wrong result: pixel " + std::to_string(index));
            if (image[index] < bright_level) continue;
            ++expected.bright_pixels;
            expected.total_depth += index % depths;
        }
        example::require(statistics.bright_pixels == expected.bright_pixels &&
                             statistics.total_depth == expected.total_depth,
                         "wrong result: the statistics are not those of the image");
    }

private:
    static constexpr double swing = 1500;

    [[nodiscard]] unsigned depth_in(unsigned line) const {
        return 10 + (line + 37 * position_) % (depths - 20);
    }

    unsigned position_;
};

}  // namespace tomography
