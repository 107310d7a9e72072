// Compiling, FFT and GEMM.
#include "runtime/libraries/libraries.hpp"
#include "operands.hpp"

using namespace sluice;
using namespace sluice::api;

static_assert(SLUICE_FLOAT32 == 0 && SLUICE_FLOAT64 == 1);
static_assert(SLUICE_FFT_REAL_INVERSE == static_cast<int>(runtime::FftKind::real_inverse));
static_assert(SLUICE_TRANSPOSE_A == runtime::Product::transpose_a &&
              SLUICE_TRANSPOSE_B == runtime::Product::transpose_b);

namespace {

/// Writes the log out whatever becomes of `compile`.
template <class Compile>
sluice_status guard_compiling(char* log, uint64_t capacity, sluice_module* module, sluice_error* error,
                              Compile compile) noexcept {
    std::string written;
    const sluice_status status = guard_handle(module, error, [&] { return compile(written); });
    if (log != nullptr && capacity > 0)
        copy_text({log, std::min<uint64_t>(capacity, written.size() + 1)}, written);
    return status;
}

}  // namespace

sluice_status sluice_module_compile(sluice_client client, int32_t device, const char* source, uint64_t size,
                                    const char* options, char* log, uint64_t log_capacity,
                                    sluice_module* module, sluice_error* error) {
    return guard_compiling(
        log, log_capacity, module, error, [&](std::string& written) -> Expected<runtime::Handle> {
            if (size > 0) SLUICE_TRY(require(source, "source"));
            if (size > INT32_MAX)
                return failure(Code::invalid_argument, "the source's size is ", size,
                               ": give its length in bytes");
            return runtime::compile_module(client, device, std::as_bytes(std::span(source, size)),
                                           options != nullptr ? options : "", written);
        });
}

sluice_status sluice_module_compile_file(sluice_client client, int32_t device, const char* path,
                                         const char* options, char* log, uint64_t log_capacity,
                                         sluice_module* module, sluice_error* error) {
    return guard_compiling(log, log_capacity, module, error,
                           [&](std::string& written) -> Expected<runtime::Handle> {
                               SLUICE_TRY(require(path, "path"));
                               return runtime::compile_module_file(
                                   client, device, path, options != nullptr ? options : "", written);
                           });
}

sluice_status sluice_fft_open(sluice_client client, int32_t device, const sluice_fft_options* options,
                              sluice_fft* fft, sluice_error* error) {
    return guard_handle(fft, error, [&]() -> Expected<runtime::Handle> {
        SLUICE_TRY(require(options, "options"));
        SLUICE_LET(given, read_options(options));
        return runtime::open_fft(client, device,
                                 {static_cast<runtime::FftKind>(given.kind), given.precision, given.width,
                                  std::max(given.height, 1U), std::max(given.batch, 1U)});
    });
}

sluice_status sluice_fft_close(sluice_fft fft, sluice_error* error) {
    return guard(error, [&] { return runtime::close_fft(fft); });
}

sluice_status sluice_fft_run(sluice_stream stream, sluice_fft fft, const sluice_argument* destination,
                             const sluice_argument* source, sluice_ticket* ticket, sluice_error* error) {
    return guard_transfer(stream, "fft", ticket, error, [&](runtime::Attempt& attempt) -> Drafted {
        SLUICE_LET(to, operand_of(destination, "destination"));
        SLUICE_LET(from, operand_of(source, "source"));
        return draft_fft(attempt, fft, to, from);
    });
}

sluice_status sluice_gemm(sluice_stream stream, const sluice_product* product, const sluice_argument* c,
                          const sluice_argument* a, const sluice_argument* b, sluice_ticket* ticket,
                          sluice_error* error) {
    return guard_transfer(stream, "gemm", ticket, error, [&](runtime::Attempt& attempt) -> Drafted {
        SLUICE_LET(given, product_of(product));
        SLUICE_LET(result, operand_of(c, "c"));
        SLUICE_LET(left, operand_of(a, "a"));
        SLUICE_LET(right, operand_of(b, "b"));
        return draft_gemm(attempt, given, result, left, right);
    });
}
