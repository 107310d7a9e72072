#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

namespace sluice::test {
namespace {

std::complex<double> root(std::size_t part, std::size_t whole, double sign) {
    return std::polar(
        1.0, sign * 2 * std::numbers::pi * static_cast<double>(part % whole) / static_cast<double>(whole));
}

}  // namespace

Reals random_reals(std::size_t count, std::uint64_t seed) {
    Reals values;
    for (const Word word : noise_words(count, seed)) values.push_back(std::ldexp(word >> 9U, -22) - 1);
    return values;
}

Reals transformed(const FftOptions& options, const Reals& source) {
    const bool is_real = options.kind == FftKind::real_forward;
    const double sign = options.kind == FftKind::inverse ? 1 : -1;
    const std::size_t width = options.width;
    const std::size_t height = options.height;
    const std::size_t points = width * height;
    Reals result;
    for (std::size_t row = 0; row < height * options.batch; ++row) {
        for (std::size_t column = 0; column < (is_real ? width / 2 + 1 : width); ++column) {
            std::complex<double> sum;
            for (std::size_t index = 0; index < points; ++index) {
                const std::size_t at = row / height * points + index;
                const auto value =
                    is_real ? std::complex(source[at]) : std::complex(source[2 * at], source[2 * at + 1]);
                sum +=
                    value * root(index / width * row * width + index % width * column * height, points, sign);
            }
            result.insert(result.end(), {sum.real(), sum.imag()});
        }
    }
    return result;
}

Reals transformed_impulse(std::size_t width, std::size_t position) {
    Reals result;
    for (std::size_t index = 0; index < width; ++index) {
        const std::complex<double> value = root(index * position, width, -1);
        result.insert(result.end(), {value.real(), value.imag()});
    }
    return result;
}

Reals multiplied(const Product& product, Reals c, const Reals& a, const Reals& b) {
    for (std::size_t row = 0; row < product.rows; ++row) {
        for (std::size_t column = 0; column < product.columns; ++column) {
            double sum = 0;
            for (std::size_t inner = 0; inner < product.depth; ++inner) {
                sum += a[product.transpose_a ? inner * product.rows + row : row * product.depth + inner] *
                       b[product.transpose_b ? column * product.depth + inner
                                             : inner * product.columns + column];
            }
            double& result = c[row * product.columns + column];
            result = product.alpha * sum + (product.beta != 0 ? product.beta * result : 0);
        }
    }
    return c;
}

Reals scaled_and_shifted(Reals values, double factor, double offset) {
    for (double& value : values) value = value * factor + offset;
    return values;
}

double relative_error(const Reals& actual, const Reals& expected) {
    if (actual.size() != expected.size()) return HUGE_VAL;
    double worst = 0;
    double largest = 1e-30;
    for (std::size_t index = 0; index < actual.size(); ++index) {
        const double difference = std::abs(actual[index] - expected[index]);
        if (std::isnan(difference)) return HUGE_VAL;
        worst = std::max(worst, difference);
        largest = std::max(largest, std::abs(expected[index]));
    }
    return worst / largest;
}

}  // namespace sluice::test
