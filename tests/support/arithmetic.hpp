#pragma once

// What the test kernels compute, shared with the code that predicts their results.

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define SLUICE_TEST_EVERYWHERE __host__ __device__
#else
#define SLUICE_TEST_EVERYWHERE
#endif

namespace sluice::test {

using Word = std::uint32_t;

// Dropping, repeating or reordering values changes the result.
SLUICE_TEST_EVERYWHERE inline Word mix(Word state, Word value) {
    return ((state << 5U | state >> 27U) ^ value) * 2654435761U + 1U;
}

SLUICE_TEST_EVERYWHERE inline Word mix_bytes(Word state, const std::uint8_t* bytes, std::size_t count) {
    for (std::size_t i = 0; i != count; ++i) state = mix(state, bytes[i]);
    return state;
}

// From -8 to 7.
SLUICE_TEST_EVERYWHERE inline int small_number(Word word) { return static_cast<int>(word >> 28U) - 8; }

// With the pointer that precedes it, this makes a kernel's arguments exactly `total` bytes.
template <std::size_t total>
struct Payload {
    std::uint8_t bytes[total - sizeof(void*)];  // NOLINT(modernize-avoid-c-arrays): also for device code
};

// What a gate kernel has done so far.
enum GateState : Word { gate_queued, gate_holding, gate_passed, gate_expired };

}  // namespace sluice::test
