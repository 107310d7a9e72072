// What FFT and GEMM take. See docs/libraries.md.
#pragma once

#include <sluice/cpp/launch.hpp>

#include <string>

namespace sluice {

enum class Precision : std::int32_t { float32 = SLUICE_FLOAT32, float64 = SLUICE_FLOAT64 };

enum class FftKind : std::int32_t {
    forward = SLUICE_FFT_FORWARD,
    inverse = SLUICE_FFT_INVERSE,
    real_forward = SLUICE_FFT_REAL_FORWARD,
    real_inverse = SLUICE_FFT_REAL_INVERSE,
};

/// See sluice_fft_options.
struct FftOptions {
    FftKind kind = FftKind::forward;
    Precision precision = Precision::float32;
    std::uint32_t width = 0;
    std::uint32_t height = 1;
    std::uint32_t batch = 1;
};

/// See sluice_product. The precision is that of the matrices.
struct Product {
    std::uint32_t rows = 0;
    std::uint32_t columns = 0;
    std::uint32_t depth = 0;
    bool transpose_a = false;
    bool transpose_b = false;
    double alpha = 1;
    double beta = 0;
};

namespace detail {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <Real T>
inline constexpr Precision precision_of = std::same_as<T, float> ? Precision::float32 : Precision::float64;

template <class T>
concept Place = View<T> || std::same_as<T, Parameter>;

/// The C interface checks only the buffer's bounds. A view's own are checked here.
template <Place Given>
sluice_argument place(const char* name, const Given& given, std::uint64_t rows, std::uint64_t row_bytes) {
    if constexpr (View<Given>) {
        if (row_bytes > 0 && rows > given.size_bytes() / row_bytes) {
            const std::string message = std::string(name) + " is a view of " +
                                        std::to_string(given.size_bytes()) + " bytes, too small for " +
                                        std::to_string(rows) + " rows of " + std::to_string(row_bytes);
            throw Error(SLUICE_OUT_OF_BOUNDS, message.c_str());
        }
    }
    return argument(given);
}

/// A GEMM as the C interface takes it.
template <Real T>
struct FlatGemm {
    template <Place C, Place A, Place B>
    FlatGemm(const Product& given, const C& result, const A& left, const B& right)
        : product{sizeof product,
                  static_cast<std::int32_t>(precision_of<T>),
                  given.rows,
                  given.columns,
                  given.depth,
                  (given.transpose_a ? std::uint32_t{SLUICE_TRANSPOSE_A} : 0) |
                      (given.transpose_b ? std::uint32_t{SLUICE_TRANSPOSE_B} : 0),
                  given.alpha,
                  given.beta},
          c(place("gemm: matrix c", result, given.rows, sizeof(T) * given.columns)),
          a(place("gemm: matrix a", left, given.rows, sizeof(T) * given.depth)),
          b(place("gemm: matrix b", right, given.depth, sizeof(T) * given.columns)) {
        static_assert(holds<C>() && holds<A>() && holds<B>(),
                      "the matrices must have the product's precision");
    }

    template <class Given>
    static constexpr bool holds() {
        return std::same_as<Given, Parameter> || std::derived_from<Given, BufferView<T>>;
    }

    sluice_product product;
    sluice_argument c, a, b;
};

}  // namespace detail

/// Owns a plan, which any streams of its device may use at once. Transforms that were accepted still run
/// after it is destroyed.
class Fft {
public:
    Fft() = default;
    Fft(sluice_fft handle, const FftOptions& options) noexcept : owner_(handle), options_(options) {}

    [[nodiscard]] const FftOptions& options() const noexcept { return options_; }
    [[nodiscard]] sluice_fft handle() const noexcept { return owner_.get(); }

private:
    detail::Owner<sluice_fft_close> owner_;
    FftOptions options_;
};

namespace detail {

/// A transform's operands as the C interface takes them.
struct FlatFft {
    template <Place Destination, Place Source>
    FlatFft(const Fft& fft, const Destination& to, const Source& from)
        : destination(side("fft: the destination", fft.options(), to, FftKind::real_inverse)),
          source(side("fft: the source", fft.options(), from, FftKind::real_forward)) {}

    template <class Given>
    static sluice_argument side(const char* name, const FftOptions& options, const Given& given,
                                FftKind real_in) {
        const std::uint64_t real = options.precision == Precision::float32 ? sizeof(float) : sizeof(double);
        const std::uint64_t points =
            options.kind >= FftKind::real_forward ? options.width / 2 + 1 : options.width;
        const std::uint64_t rows =
            std::uint64_t{options.height > 0 ? options.height : 1} * (options.batch > 0 ? options.batch : 1);
        return place(name, given, rows, real * (options.kind == real_in ? options.width : 2 * points));
    }

    sluice_argument destination, source;
};

}  // namespace detail
}  // namespace sluice
