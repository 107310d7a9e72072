// What Sluice does through NVIDIA's libraries: modules from source text, Fourier transforms and matrix
// products.
#pragma once

#include <span>
#include <string>

#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"
#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// `log` receives the compiler's, whatever the outcome.
Expected<Handle> compile_module(Handle client, int device, std::span<const std::byte> source,
                                std::string_view options, std::string& log);
Expected<Handle> compile_module_file(Handle client, int device, const std::string& path,
                                     std::string_view options, std::string& log);

enum class FftKind : std::int32_t { forward, inverse, real_forward, real_inverse };

/// Not yet checked.
struct FftOptions {
    FftKind kind = FftKind::forward;
    std::int32_t precision = 0;
    std::uint32_t width = 0;
    std::uint32_t height = 1;
    std::uint32_t batch = 1;
};

Expected<Handle> open_fft(Handle client, int device, const FftOptions& options);
Status close_fft(Handle handle);
/// Whether it is a live plan's.
Status check_fft(Handle handle);

Expected<Transfer> draft_fft(Attempt& attempt, Handle handle, const Argument& destination,
                             const Argument& source);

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

/// Checks a product that will be submitted later, and loads cuBLAS for it.
Status prepare_gemm(const Product& product);

Expected<Transfer> draft_gemm(Attempt& attempt, const Product& product, const Argument& c, const Argument& a,
                              const Argument& b);

}  // namespace sluice::runtime
