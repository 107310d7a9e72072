#include <sluice/await.h>
#include <sluice/kernel/sluice_kernel.h>

#include "arithmetic.hpp"

using sluice::test::mix;
using sluice::test::Word;

__constant__ Word weights[4];
SLUICE_EXPORT_VARIABLE(weights);

__constant__ std::uint8_t table[400];
SLUICE_EXPORT_VARIABLE(table);

__device__ Word tally = 7;
SLUICE_EXPORT_VARIABLE(tally);

extern "C" __global__ void tally_weights() {
    for (const Word weight : weights) tally = mix(tally, weight);
}
SLUICE_EXPORT_KERNEL(tally_weights);

extern "C" __global__ void step(Word* state, Word value) { *state = mix(*state, value); }
SLUICE_EXPORT_KERNEL(step);

extern "C" __global__ void step_by_shape(Word* state) {
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z != 0) return;
    const Word extents[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    for (const Word extent : extents) *state = mix(*state, extent);
}
SLUICE_EXPORT_KERNEL(step_by_shape);

// The sizes are ordered so that the layout needs padding between most of them.
extern "C" __global__ void step_by_each(std::uint8_t byte, double real, std::uint16_t half, Word* state,
                                        std::uint8_t other_byte, std::uint64_t wide, std::uint8_t last) {
    const Word values[] = {byte,       static_cast<Word>(real),        half,
                           other_byte, static_cast<Word>(wide >> 32U), last};
    for (const Word value : values) *state = mix(*state, value);
}
SLUICE_EXPORT_KERNEL(step_by_each);

#define SLUICE_TEST_DIGEST(total)                                                    \
    extern "C" __global__ void digest_##total(                                       \
        Word* state, const __grid_constant__ sluice::test::Payload<total> payload) { \
        *state = sluice::test::mix_bytes(*state, payload.bytes, sizeof payload);     \
    }                                                                                \
    SLUICE_EXPORT_KERNEL(digest_##total)

SLUICE_TEST_DIGEST(9);
SLUICE_TEST_DIGEST(64);
SLUICE_TEST_DIGEST(257);
SLUICE_TEST_DIGEST(4096);
SLUICE_TEST_DIGEST(4097);
SLUICE_TEST_DIGEST(32764);

extern "C" __global__ void stir(Word* words, Word count, Word value) {
    sluice_await_previous();
    for (Word i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        words[i] = mix(words[i], value);
    }
}
SLUICE_EXPORT_KERNEL(stir);

extern "C" __global__ void combine(Word* destination, const Word* source, Word count) {
    for (Word i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        destination[i] = mix(destination[i], source[i]);
    }
}
SLUICE_EXPORT_KERNEL(combine);

// Between these two, a transform or a product has small whole numbers, and so one right result.
extern "C" __global__ void to_reals(float* reals, const Word* words) {
    reals[threadIdx.x] = static_cast<float>(sluice::test::small_number(words[threadIdx.x]));
}
SLUICE_EXPORT_KERNEL(to_reals);

extern "C" __global__ void combine_reals(Word* words, const float* reals) {
    const float real = reals[threadIdx.x];
    const auto nearest = static_cast<int>(real < 0 ? real - 0.5F : real + 0.5F);
    words[threadIdx.x] = mix(words[threadIdx.x], static_cast<Word>(nearest));
}
SLUICE_EXPORT_KERNEL(combine_reals);

extern "C" __global__ void count_up(Word* counter) { atomicAdd(counter, 1U); }
SLUICE_EXPORT_KERNEL(count_up);

extern "C" __global__ void gate(const Word* open, Word* state, std::uint64_t patience_ns) {
    const std::uint64_t start = sluice_clock_ns();
    sluice_store_release(state, sluice::test::gate_holding);
    while (sluice_load_acquire(open) == 0) {
        if (sluice_clock_ns() - start > patience_ns) {
            sluice_store_release(state, sluice::test::gate_expired);
            return;
        }
        sluice_pause();
    }
    sluice_store_release(state, sluice::test::gate_passed);
}
SLUICE_EXPORT_KERNEL(gate);

// A gate for a whole grid, whose blocks keep all their threads meanwhile.
extern "C" __global__ void __launch_bounds__(1024, 2)
    crowd_gate(const Word* open, Word* state, std::uint64_t patience_ns) {
    if (threadIdx.x == 0) {
        if (blockIdx.x == 0) sluice_store_release(state, sluice::test::gate_holding);
        const std::uint64_t start = sluice_clock_ns();
        while (sluice_load_acquire(open) == 0 && sluice_load_acquire(state) != sluice::test::gate_expired) {
            if (sluice_clock_ns() - start > patience_ns)
                sluice_store_release(state, sluice::test::gate_expired);
            sluice_pause();
        }
    }
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
}
SLUICE_EXPORT_KERNEL(crowd_gate);

extern "C" __global__ void set_flag(Word* flag) { sluice_store_release(flag, 1); }
SLUICE_EXPORT_KERNEL(set_flag);

// Needs twice CUDA's default stack, and growing the stack waits for every running kernel.
extern "C" __global__ void set_flag_from_deep_stack(Word* flag) {
    volatile Word stack[512];
    for (Word i = 0; i != 512; ++i) stack[i] = i;
    sluice_store_release(flag, stack[sluice_load_acquire(flag) + 1]);
}
SLUICE_EXPORT_KERNEL(set_flag_from_deep_stack);

extern "C" __global__ void stray_write() { sluice_fault(); }
SLUICE_EXPORT_KERNEL(stray_write);
