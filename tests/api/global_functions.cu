#include "global_functions.hpp"

#include <cooperative_groups.h>

#include <sluice/kernel/sluice_kernel.h>

#include <sluice/cuda.hpp>

namespace sluice::test {
namespace {

__global__ void scale(float* x, float factor, float offset, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) x[i] = x[i] * factor + offset;
}

template <Word value>
__global__ void step(Word* state) {
    *state = mix(*state, value);
}

__global__ void __launch_bounds__(64) narrow() {}

__global__ void note_grid_id(Word* word) { asm volatile("mov.u32 %0, %%gridid;" : "=r"(*word)); }

__global__ void add_one(Word* word) { ++*word; }

// Two of these blocks take all the threads of a multiprocessor.
__global__ void __launch_bounds__(1024) crowd(const Word* flag, Word* started, Word* disappointed) {
    if (threadIdx.x == 0) {
        sluice_store_release(started, 1);
        const std::uint64_t start = sluice_clock_ns();
        while (sluice_load_acquire(flag) == 0 && sluice_clock_ns() - start < 1'000'000) sluice_pause();
        if (sluice_load_acquire(flag) == 0) atomicAdd(disappointed, 1U);
    }
    __syncthreads();
}

// Each block sums what all have written, which needs them to meet.
__global__ void sum_across_grid(Word* words) {
    words[blockIdx.x] = blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    Word sum = 0;
    for (unsigned block = 0; block != gridDim.x; ++block) sum += words[block];
    cooperative_groups::this_grid().sync();
    words[blockIdx.x] = sum;
}

__global__ void note_cluster_rank([[maybe_unused]] Word* words) {
#if __CUDA_ARCH__ >= 900
    words[blockIdx.x] = cooperative_groups::this_cluster().block_rank();
#endif
}

__global__ void reverse_through_shared(Word* words, unsigned count) {
    extern __shared__ Word held[];
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) held[i] = words[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) words[i] = held[count - 1 - i];
}

__global__ void add_texels(Word* words, cudaTextureObject_t texture) {
    words[threadIdx.x] += tex1Dfetch<Word>(texture, static_cast<int>(threadIdx.x));
}

void not_a_kernel() {}

}  // namespace

Ticket launch_scale(const Stream& stream, const BufferView<float>& x, double factor, int offset) {
    return stream.launch(scale, {dim3(static_cast<unsigned>(x.size() + 255) / 256), 256}, x, factor, offset,
                         x.size());
}

Ticket launch_both_steps(const Stream& stream, Word* state) {
    stream.launch(step<1>, {1, 1}, state);
    return stream.launch(step<2>, {1, 1}, state);
}

Ticket launch_note_grid_id(const Stream& stream, const BufferView<Word>& word) {
    return stream.launch(note_grid_id, {1, 1}, word);
}

Ticket launch_with_oversized_block(const Stream& stream) { return stream.launch(narrow, {1, 128}); }
Ticket launch_a_host_function(const Stream& stream) { return stream.launch(not_a_kernel, {1, 1}); }

Ticket launch_crowd(const Stream& stream, unsigned blocks, const Word* flag, Word* started,
                    const BufferView<Word>& disappointed) {
    return stream.launch(crowd, {blocks, 1024}, flag, started, disappointed);
}

Ticket launch_sum_across_grid(const Stream& stream, const BufferView<Word>& words) {
    return stream.launch(sum_across_grid, {.grid = words.size(), .block = 1, .is_cooperative = true}, words);
}

Ticket launch_cluster_ranks(const Stream& stream, const BufferView<Word>& words, unsigned cluster) {
    return stream.launch(note_cluster_rank, {.grid = words.size(), .block = 1, .cluster = cluster}, words);
}

Ticket launch_reverse_through_shared(const Stream& stream, const BufferView<Word>& words) {
    return stream.launch(reverse_through_shared, {1, 256, static_cast<std::uint32_t>(words.size_bytes())},
                         words, words.size());
}

std::shared_ptr<const std::uint64_t> texture_over(const BufferView<Word>& texels) {
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {texels.data(), cudaCreateChannelDesc<Word>(), texels.size_bytes()};
    const cudaTextureDesc reading{};
    cudaTextureObject_t texture = 0;
    if (cudaCreateTextureObject(&texture, &resource, &reading, nullptr) != cudaSuccess) return nullptr;
    return {new std::uint64_t(texture), [](const std::uint64_t* owned) {
                cudaDestroyTextureObject(*owned);
                delete owned;
            }};
}

Ticket launch_add_texels(const Stream& stream, const BufferView<Word>& words, std::uint64_t texture) {
    return stream.launch(add_texels, {1, words.size()}, words, texture);
}

void add_one_on(RawStream stream, Word* word) { add_one<<<1, 1, 0, stream>>>(word); }

bool add_one_without_sluice(Word* word) {
    add_one<<<1, 1>>>(word);
    return cudaStreamSynchronize(nullptr) == cudaSuccess;
}

static __global__ void scale_one(float* real, float factor) { *real *= factor; }

void add_scalings(Group& group, const BufferView<float>& real) {
    group.launch(scale_one, {1, 1}, real, 2).launch(scale_one, {1, 1}, real, Parameter{0});
}

void scale_each(const Stream& stream, const BufferView<float>& reals, const std::vector<int>& factors) {
    stream.launch_many(scale_one, factors.size(), {1, 1}, each(reals, 1), each(factors));
}

}  // namespace sluice::test
