#include "lanes/kernels.hpp"

#include <sluice/await.h>

#include <array>
#include <utility>

namespace sluice::perf {
namespace {

// A GPU runs about one chained kernel a microsecond, so a load's latency would show in every flood. Atomics
// whose results are unused need none.
__device__ void advance(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    atomicAdd(state, add);
    atomicXor(state, flip);
}

__device__ std::uint64_t clock_ns() {
    std::uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void tiny(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    advance(state, add, flip);
}

__global__ void awaiting(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    sluice_await_previous();
    advance(state, add, flip);
}

template <std::uint64_t Milliseconds>
__global__ void spin(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    const std::uint64_t start = clock_ns();
    while (clock_ns() - start < Milliseconds * 1'000'000) {
    }
    advance(state, add, flip);
}

__global__ void timed(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    const std::uint64_t start = clock_ns();
    while (clock_ns() - start < (flip & duration_bits) * 1000) {
    }
    advance(state, add, flip);
}

template <std::uint32_t Kernel>
__global__ void shaped(std::uint32_t* state, std::uint32_t add, std::uint32_t flip) {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    advance(state, add + Kernel * kernel_weight + gridDim.x * block_weight + blockDim.x, flip);
}

template <std::uint32_t... Index>
std::array<KernelFunction, kernel_count> list_functions(std::integer_sequence<std::uint32_t, Index...>) {
    return {tiny, spin<1>, spin<100>, timed, awaiting, shaped<first_shaped_kernel + Index>...};
}

const auto functions = list_functions(std::make_integer_sequence<std::uint32_t, shaped_kernel_count>());

}  // namespace

KernelFunction kernel_function(std::uint32_t kernel) { return functions.at(kernel); }

void launch_plain(const Step& step, std::uint32_t* state, cudaStream_t stream) {
    functions[step.kernel]<<<step.blocks, step.threads, 0, stream>>>(state, step.add, step.flip);
}

}  // namespace sluice::perf
