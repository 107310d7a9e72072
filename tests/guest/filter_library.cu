// An ordinary CUDA library, which knows nothing of streams. Its only change is the first line of each
// function.
#include <sluice/kernel/sluice_kernel.h>

#include <sluice/scope.hpp>

#include "support/arithmetic.hpp"

using sluice::test::Word;

namespace {

constexpr unsigned most_words = 1024;

__constant__ Word weight;
Word* texels = nullptr;
cudaTextureObject_t texture = 0;

// Slow, so that a later command would overtake it if it could.
__global__ void weigh(Word* words, cudaTextureObject_t source) {
    for (const std::uint64_t start = sluice_clock_ns(); sluice_clock_ns() - start < 500'000;) sluice_pause();
    words[threadIdx.x] = sluice::test::mix(tex1Dfetch<Word>(source, static_cast<int>(threadIdx.x)), weight);
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int filter_open(sluice_stream stream) {
    const sluice::Scope scope(stream);
    cudaSetDevice(0);
    cudaMalloc(&texels, most_words * sizeof(Word));
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {texels, cudaCreateChannelDesc<Word>(), most_words * sizeof(Word)};
    const cudaTextureDesc reading{};
    cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
    return cudaGetLastError();
}

extern "C" int filter_set_weight(sluice_stream stream, Word value) {
    const sluice::Scope scope(stream);
    return cudaMemcpyToSymbol(weight, &value, sizeof value);
}

extern "C" int filter_apply(sluice_stream stream, Word* words, unsigned count, Word value) {
    const sluice::Scope scope(stream);
    filter_set_weight(stream, value);
    cudaMemcpy(texels, words, count * sizeof(Word), cudaMemcpyDeviceToDevice);
    weigh<<<1, count>>>(words, texture);
    return cudaGetLastError();
}

extern "C" int filter_read(sluice_stream stream, Word* host, const Word* words, unsigned count) {
    const sluice::Scope scope(stream);
    return cudaMemcpy(host, words, count * sizeof(Word), cudaMemcpyDeviceToHost);
}

extern "C" int filter_close(sluice_stream stream) {
    const sluice::Scope scope(stream);
    cudaDeviceSynchronize();
    cudaDestroyTextureObject(texture);
    return cudaFree(texels);
}

#pragma GCC visibility pop
