#pragma once

#include <cstdint>

namespace sluice::perf {

// The kernels, by index. Each adds to one word and then flips bits of it; the two do not commute, so the word
// depends on the order of the launches as well as on their arguments.
inline constexpr std::uint32_t tiny_kernel = 0;
inline constexpr std::uint32_t spin_1ms_kernel = 1;
inline constexpr std::uint32_t spin_100ms_kernel = 2;
inline constexpr std::uint32_t timed_kernel = 3;
/// The tiny kernel, beginning with a wait for the one before it.
inline constexpr std::uint32_t awaiting_kernel = 4;
inline constexpr std::uint32_t first_shaped_kernel = 5;
inline constexpr std::uint32_t shaped_kernel_count = 23;
inline constexpr std::uint32_t kernel_count = first_shaped_kernel + shaped_kernel_count;

// A shaped kernel also adds its index and its shape, so that launching the wrong one of either shows.
inline constexpr std::uint32_t kernel_weight = 1U << 20;
inline constexpr std::uint32_t block_weight = 1U << 11;

// The timed kernel lasts as many microseconds as these bits of its `flip` say.
inline constexpr std::uint32_t duration_bits = 0xff;

/// One launch.
struct Step {
    std::uint32_t kernel = tiny_kernel;
    std::uint32_t blocks = 1;
    std::uint32_t threads = 1;
    std::uint32_t add = 0;
    std::uint32_t flip = 0;
};

/// What a launch does to the word, computed on the CPU.
constexpr std::uint32_t state_after(const Step& step, std::uint32_t state) {
    if (step.kernel >= first_shaped_kernel) {
        state += step.kernel * kernel_weight + step.blocks * block_weight + step.threads;
    }
    return (state + step.add) ^ step.flip;
}

}  // namespace sluice::perf
