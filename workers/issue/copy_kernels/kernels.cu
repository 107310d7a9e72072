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

__device__ unsigned first_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ unsigned all_threads() { return gridDim.x * blockDim.x; }

/// For words that the host shares. A fence must order them.
__device__ void publish(std::uint32_t& word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
    static_cast<volatile std::uint32_t&>(word) = value;
#else
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
#endif
}

__device__ std::uint32_t look_at(const std::uint32_t& word) {
#ifdef __CUDA_ARCH__
    return static_cast<const volatile std::uint32_t&>(word);
#else
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
#endif
}

/// What the blocks of one offer share. Offers run one at a time.
struct Sharing {
    std::uint32_t latest;
    /// The offer's number plus its stage, once its first block has looked.
    std::uint32_t verdict;
    std::uint32_t taken;
    std::uint32_t made;
};
__device__ Sharing sharing;

/// For one thread of each block. The first to come decides for all.
__device__ bool is_offer_open(sluice::Offer& offer, std::uint32_t number) {
    using sluice::Offer;
    if (atomicExch(&sharing.latest, number) != number) {
        sharing.taken = sharing.made = 0;
        publish(offer.report, number + Offer::running);
        __threadfence_system();
        const bool is_open = look_at(offer.open) == number;
        if (!is_open) publish(offer.report, number + Offer::too_late);
        publish(sharing.verdict, number + (is_open ? Offer::running : Offer::too_late));
    }
    std::uint32_t stage = 0;
    do {
        stage = look_at(sharing.verdict) - number;
    } while (stage >= Offer::stages);
    __threadfence();
    return stage == Offer::running;
}

template <class Word>
__device__ void move_rows(const sluice::Rows& rows) {
    const auto size = static_cast<unsigned>(rows.move.size);
    constexpr unsigned word_bytes = sizeof(Word);
    for (unsigned at = first_index() * word_bytes; at < size; at += all_threads() * word_bytes) {
        const std::uint64_t row = at / rows.width;
        const unsigned column = at % rows.width;
        *reinterpret_cast<Word*>(rows.move.destination + row * rows.destination_pitch + column) =
            *reinterpret_cast<const volatile Word*>(rows.move.source + row * rows.source_pitch + column);
    }
}

template <class Written>
__device__ void write_bytes(const Written& written) {
    auto* const to = reinterpret_cast<unsigned char*>(written.destination);
    for (unsigned index = first_index(); index < written.size; index += all_threads())
        to[index] = written.bytes[index];
}

}  // namespace

extern "C" __global__ void sluice_copy_one(sluice::Move move) {
    move_bytes(move, first_index(), all_threads());
}
SLUICE_EXPORT_KERNEL(sluice_copy_one)

/// Blocks take moves until none is left, so one that has room can make them all.
extern "C" __global__ void sluice_copy_offered(const __grid_constant__ sluice::OfferedMoves offered) {
    sluice::Offer& offer = *reinterpret_cast<sluice::Offer*>(offered.offer);
    const bool leads = threadIdx.x == 0;
    const bool is_open = leads && is_offer_open(offer, offered.number);
    while (true) {
        std::uint32_t index = is_open ? atomicAdd(&sharing.taken, 1U) : offered.count;
#ifdef __CUDA_ARCH__
        index = __shfl_sync(~0U, index, 0);
        if (index >= offered.count) return;
        move_bytes(offered.moves.each[index], threadIdx.x, blockDim.x);
        __syncthreads();
#else
        if (index >= offered.count) return;
        move_bytes(offered.moves.each[index], 0, 1);
#endif
        __threadfence();
        if (leads && atomicAdd(&sharing.made, 1U) + 1 == offered.count)
            publish(offer.report, offered.number + sluice::Offer::copied);
    }
}
SLUICE_EXPORT_KERNEL(sluice_copy_offered)

/// A row of blocks for each destination, which is aligned as an allocation is.
extern "C" __global__ void sluice_clear_many(const __grid_constant__ sluice::Moves moves) {
    struct alignas(16) Zeros {
        std::uint64_t low, high;
    };
    const sluice::Move& move = moves.each[blockIdx.y];
    const auto count = static_cast<unsigned>(move.size / sizeof(Zeros));
    for (unsigned index = first_index(); index < count; index += all_threads())
        reinterpret_cast<Zeros*>(move.destination)[index] = {};
    if (const std::uint64_t index = count * sizeof(Zeros) + first_index(); index < move.size)
        reinterpret_cast<unsigned char*>(move.destination)[index] = 0;
}
SLUICE_EXPORT_KERNEL(sluice_clear_many)

/// The destination is a Delivery.
extern "C" __global__ void sluice_deliver(sluice::Move move) {
    auto* const delivery = reinterpret_cast<sluice::Delivery*>(move.destination);
    move.destination = reinterpret_cast<std::uint64_t>(delivery->bytes);
    move_bytes(move, threadIdx.x, blockDim.x);
    __threadfence_system();
    publish(delivery->has_arrived[threadIdx.x], 1);
}
SLUICE_EXPORT_KERNEL(sluice_deliver)

// These end with a fence, because a launch that may overlap a kernel expects a copy to have ended.

extern "C" __global__ void sluice_copy_in(sluice::Move move) {
    move_bytes(move, first_index(), all_threads());
    __threadfence();
}
SLUICE_EXPORT_KERNEL(sluice_copy_in)

extern "C" __global__ void sluice_copy_rows(sluice::Rows rows) {
    const std::uint64_t bits =
        rows.move.destination | rows.move.source | rows.width | rows.destination_pitch | rows.source_pitch;
    if (bits % 4 == 0) {
        move_rows<std::uint32_t>(rows);
    } else {
        move_rows<std::uint8_t>(rows);
    }
    __threadfence();
}
SLUICE_EXPORT_KERNEL(sluice_copy_rows)

extern "C" __global__ void sluice_write_few(const __grid_constant__ sluice::FewWritten written) {
    write_bytes(written);
    __threadfence();
}
SLUICE_EXPORT_KERNEL(sluice_write_few)

extern "C" __global__ void sluice_write_many(const __grid_constant__ sluice::ManyWritten written) {
    write_bytes(written);
    __threadfence();
}
SLUICE_EXPORT_KERNEL(sluice_write_many)

extern "C" __global__ void sluice_fill(sluice::Repeat repeat) {
    for (unsigned index = first_index(); index < repeat.count; index += all_threads())
        reinterpret_cast<std::uint32_t*>(repeat.destination)[index] = repeat.word;
    __threadfence();
}
SLUICE_EXPORT_KERNEL(sluice_fill)
