#include "programs/field.hpp"

namespace sluice::perf {
namespace {

using Word = Field::Word;

constexpr unsigned block_threads = 256;

__constant__ Word constant;

__device__ void stir_word(Word* out, const Word* in, Word value) {
    const Word index = blockIdx.x * blockDim.x + threadIdx.x;
    out[index] = in[index] * 3 + value + index;
}

__global__ void stir(Word* out, const Word* in, Word value) { stir_word(out, in, value); }
__global__ void stir_adding(Word* words, Word value, const Word* added) {
    stir_word(words, words, value + *added);
}
__global__ void stir_adding_constant(Word* words, Word value) { stir_word(words, words, value + constant); }

__global__ void stir_slowly(Word* words, Word value) {
    constexpr std::uint64_t nanoseconds = 1'000'000;
    const auto now = [] {
        std::uint64_t time = 0;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
    };
    for (const std::uint64_t start = now(); now() - start < nanoseconds;) {
    }
    stir_word(words, words, value);
}

__global__ void stir_and_signal(Word* words, Word value, volatile Word* flag, Word signal) {
    stir_word(words, words, value);
    if (blockIdx.x == 0 && threadIdx.x == 0) *flag = signal;
}

}  // namespace

Field::Field(std::size_t size) : size_(size) {
    require(cudaMemset(data(), 0, bytes()), "cudaMemset");
    require(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

unsigned Field::blocks() const { return static_cast<unsigned>(size_ / block_threads); }

Word Field::note_step(const Field& source, Word added) {
    base_ = source.base_ * 3 + ++steps_ + added;
    slope_ = source.slope_ * 3 + 1;
    return steps_;
}

void Field::note_copy_of(const Field& source) {
    base_ = source.base_;
    slope_ = source.slope_;
}

void Field::step_from(const Field& source, cudaStream_t stream) {
    stir<<<blocks(), block_threads, 0, stream>>>(data(), source.data(), note_step(source));
}

void Field::step_at(Word* copy) { stir<<<blocks(), block_threads>>>(copy, copy, note_step(*this)); }

void Field::step_adding(const Word* added, Word value, cudaStream_t stream) {
    stir_adding<<<blocks(), block_threads, 0, stream>>>(data(), note_step(*this, value), added);
}

void Field::step_adding_constant(Word value) {
    stir_adding_constant<<<blocks(), block_threads>>>(data(), note_step(*this, value));
}

void Field::step_in_clusters() {
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {2, 1, 1};
    const cudaLaunchConfig_t config{blocks(), block_threads, 0, nullptr, &attribute, 1};
    require(cudaLaunchKernelEx(&config, stir, data(), data(), note_step(*this)), "cudaLaunchKernelEx");
}

void Field::step_for_a_millisecond(cudaStream_t stream) {
    stir_slowly<<<blocks(), block_threads, 0, stream>>>(data(), note_step(*this));
}

void Field::step_and_signal(Word* flag, Word value) {
    stir_and_signal<<<blocks(), block_threads>>>(data(), note_step(*this), flag, value);
}

void Field::set_constant(Word value) {
    require(cudaMemcpyToSymbol(constant, &value, sizeof value), "cudaMemcpyToSymbol");
}

void Field::check(const std::vector<Word>& seen) const {
    for (std::size_t index = 0; index < size_; ++index) {
        if (seen.at(index) != expected(index))
            throw std::runtime_error("wrong result: word " + std::to_string(index));
    }
}

void Field::check() const {
    std::vector<Word> seen(size_);
    require(cudaMemcpy(seen.data(), data(), bytes(), cudaMemcpyDeviceToHost), "cudaMemcpy");
    check(seen);
}

}  // namespace sluice::perf
