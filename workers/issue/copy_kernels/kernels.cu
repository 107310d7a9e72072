#include <sluice/kernel/sluice_kernel.h>

#include "moves.hpp"

namespace {

/// The loads are volatile because the GPU may cache the host's memory, which can change between two nodes of
/// one graph. Several are in flight at once, since each may cross the bus.
template <class Word>
__device__ void move_words(const sluice::Move& move, unsigned first, unsigned step) {
    constexpr unsigned depth = 4;
    auto* const to = reinterpret_cast<Word*>(move.destination);
    const auto* const from = reinterpret_cast<const volatile Word*>(move.source);
    const auto count = static_cast<unsigned>(move.size / sizeof(Word));
    for (; first < count; first += depth * step) {
        Word words[depth] = {};  // NOLINT(modernize-avoid-c-arrays)
        for (unsigned row = 0; row < depth; ++row) {
            if (first + row * step < count) words[row] = from[first + row * step];
        }
        for (unsigned row = 0; row < depth; ++row) {
            if (first + row * step < count) to[first + row * step] = words[row];
        }
    }
}

__device__ void move_bytes(const sluice::Move& move, unsigned first, unsigned step) {
    const std::uint64_t bits = move.destination | move.source | move.size;
    if (bits % 8 == 0) {
        move_words<std::uint64_t>(move, first, step);
    } else if (bits % 4 == 0) {
        move_words<std::uint32_t>(move, first, step);
    } else {
        move_words<std::uint8_t>(move, first, step);
    }
}

}  // namespace

extern "C" __global__ void sluice_copy_one(sluice::Move move) {
    move_bytes(move, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}
SLUICE_EXPORT_KERNEL(sluice_copy_one)

/// A block for each.
extern "C" __global__ void sluice_copy_many(const __grid_constant__ sluice::Moves moves) {
    move_bytes(moves.each[blockIdx.x], threadIdx.x, blockDim.x);
}
SLUICE_EXPORT_KERNEL(sluice_copy_many)
