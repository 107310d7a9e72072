// Fourier transforms through cuFFT.
#pragma once

#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"

namespace sluice::runtime {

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
Expected<Ticket> run_fft(Handle stream, Handle handle, const Argument& destination, const Argument& source);

}  // namespace sluice::runtime
