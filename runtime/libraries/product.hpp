#pragma once

#include <cstdint>

namespace sluice::runtime {

/// The shape and factors of a GEMM, as sluice_product gives them.
struct Product {
    static constexpr std::uint32_t transpose_a = 1;
    static constexpr std::uint32_t transpose_b = 2;

    std::int32_t precision = 0;
    std::uint32_t rows = 0;
    std::uint32_t columns = 0;
    std::uint32_t depth = 0;
    std::uint32_t transposes = 0;
    double alpha = 0;
    double beta = 0;
};

}  // namespace sluice::runtime
