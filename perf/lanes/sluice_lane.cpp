// Apart from lane.cpp, so that a program with only plain lanes does not link libsluice.
#include <sluice/cuda.hpp>

#include "lanes/kernels.hpp"
#include "lanes/lane.hpp"

namespace sluice::perf {

SluiceLane::SluiceLane(Script script, Device device, Batching batching)
    : Lane(std::move(script)),
      stream_(device.stream({.batching = batching})),
      state_(stream_.allocate<std::uint32_t>(1)) {
    for (std::uint32_t kernel = 0; kernel < kernel_count; ++kernel) {
        kernels_[kernel] = stream_.kernel(kernel_function(kernel));
    }
    stream_.fill(state_, 0).wait();
}

void SluiceLane::launch(const Step& step) {
    const Shape shape{
        .grid = step.blocks, .block = step.threads, .awaits_previous = step.kernel == awaiting_kernel};
    stream_.launch(kernels_[step.kernel], shape, state_, step.add, step.flip);
}

void SluiceLane::wait() { stream_.synchronize(); }

std::uint32_t SluiceLane::read_state() {
    std::uint32_t state = 0;
    stream_.download(std::span(&state, 1), state_).wait();
    return state;
}

}  // namespace sluice::perf
