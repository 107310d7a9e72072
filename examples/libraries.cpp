// Other CUDA code takes its turn between queued commands: cuBLAS, cuFFT, a graph of the program's own, NCCL,
// and memory that Sluice did not allocate.
#include <cublas_v2.h>
#include <cufft.h>

#include <cmath>
#include <vector>

#include "nccl.hpp"

namespace {

using namespace std::chrono_literals;

constexpr int count = 1024;

template <class Status>
void check(Status status, const std::string& call) {
    example::require(status == Status{}, call + " failed with status " + std::to_string(status));
}

struct Pipeline {
    sluice::Device device;
    sluice::Module module = example::load_kernels(device);
    sluice::Stream stream = device.stream();
    sluice::Buffer<float> input = stream.allocate<float>(count);
    sluice::Buffer<float> output = stream.allocate<float>(count);

    /// `step` is to write `factor` times the input to the output, which starts as zeros. The result is wrong
    /// if it overtakes the commands before it, or if those after it overtake it.
    template <class Step>
    void run_around(const std::string& name, float factor, Step step) const {
        std::vector<float> samples(count);
        for (unsigned index = 0; index < count; ++index) samples[index] = static_cast<float>(index % 7);

        stream.launch(module.kernel("spin_for"), {1, 1}, 2000U);
        stream.upload(input, samples);
        stream.fill(output, 0.0F);
        stream.launch(module.kernel("add"), {1, count}, input, 1.0F, count);
        step();
        stream.launch(module.kernel("scale"), {1, count}, output, 2.0F, count);
        std::vector<float> result(count);
        stream.download(output).fetch(result);

        for (unsigned index = 0; index < count; ++index) {
            example::require(std::abs(result[index] / (2 * factor) - (samples[index] + 1)) < 0.001F,
                             "wrong result from " + name);
        }
        std::cout << name << " ran in its turn.\n";
    }
};

void call_cublas(const Pipeline& pipeline) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "cublasCreate");
    const example::Owner owner = example::own(handle, cublasDestroy);

    constexpr float factor = 3;
    pipeline.run_around("cuBLAS", factor, [&] {
        // This returns at once. The function runs later, on a helper thread, and if it throws, its ticket
        // fails.
        pipeline.stream.call(
            [handle, owner, x = pipeline.input.data(), y = pipeline.output.data()](sluice::RawStream raw) {
                const float alpha = factor;
                check(cublasSetStream(handle, raw), "cublasSetStream");
                check(cublasSaxpy(handle, count, &alpha, x, 1, y, 1), "cublasSaxpy");
            });
    });
}

void borrow_for_cufft(const Pipeline& pipeline) {
    constexpr int points = count / 2;
    cufftHandle plan = 0;
    check(cufftPlan1d(&plan, points, CUFFT_C2C, 1), "cufftPlan1d");
    const example::Owner owner = example::own(plan, cufftDestroy);
    auto* const input = reinterpret_cast<cufftComplex*>(pipeline.input.data());
    auto* const output = reinterpret_cast<cufftComplex*>(pipeline.output.data());

    // A transform and its inverse multiply by the number of points.
    pipeline.run_around("cuFFT", points, [&] {
        // This waits until the earlier commands have been issued, not until they have run. Later ones are
        // held back until the loan ends.
        const sluice::Loan loan = pipeline.stream.borrow(10s);
        check(cufftSetStream(plan, loan.raw()), "cufftSetStream");
        check(cufftExecC2C(plan, input, output, CUFFT_FORWARD), "cufftExecC2C");
        check(cufftExecC2C(plan, output, output, CUFFT_INVERSE), "cufftExecC2C");
    });
}

void launch_own_graph(const Pipeline& pipeline) {
    CUstream own = nullptr;
    DRIVER(cuStreamCreate, &own, CU_STREAM_NON_BLOCKING);
    const example::Owner stream_owner = DRIVER_OWNER(own, cuStreamDestroy);
    CUgraph graph = nullptr;
    DRIVER(cuStreamBeginCapture, own, CU_STREAM_CAPTURE_MODE_GLOBAL);
    DRIVER(cuMemcpyDtoDAsync, example::address_of(pipeline.output), example::address_of(pipeline.input),
           pipeline.input.size_bytes(), own);
    DRIVER(cuStreamEndCapture, own, &graph);
    const example::Owner graph_owner = DRIVER_OWNER(graph, cuGraphDestroy);
    CUgraphExec executable = nullptr;
    DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
    const example::Owner owner = DRIVER_OWNER(executable, cuGraphExecDestroy);

    pipeline.run_around("A captured graph", 1, [&] {
        pipeline.stream.call(
            [executable, owner](sluice::RawStream raw) { DRIVER(cuGraphLaunch, executable, raw); });
    });
}

/// With a process for each GPU, ncclCommInitRank would make the communicator, and the rest would stay as it
/// is.
void call_nccl(const Pipeline& pipeline, void* library) {
    using namespace example::nccl;
    const int ordinal = pipeline.device.info().ordinal;
    Communicator communicator = nullptr;
    check(example::find<InitAll>(library, "ncclCommInitAll")(&communicator, 1, &ordinal), "ncclCommInitAll");
    const example::Owner owner =
        example::own(communicator, example::find<Destroy>(library, "ncclCommDestroy"));
    AllReduce* const all_reduce = example::find<AllReduce>(library, "ncclAllReduce");

    pipeline.run_around("NCCL", 1, [&] {
        pipeline.stream.call([all_reduce, communicator, owner, from = pipeline.input.data(),
                              to = pipeline.output.data()](sluice::RawStream raw) {
            check(all_reduce(from, to, count, float32, sum, communicator, raw), "ncclAllReduce");
        });
    });
}

void adopt_memory(const Pipeline& pipeline) {
    CUdeviceptr address = 0;
    DRIVER(cuMemAlloc, &address, count * sizeof(float));
    const example::Owner owner = DRIVER_OWNER(address, cuMemFree);
    // Destroying this waits for the commands that use it, so the memory can then be freed.
    const auto adopted = pipeline.device.adopt(reinterpret_cast<float*>(address), count);

    pipeline.run_around("A kernel on adopted memory", 5, [&] {
        pipeline.stream.copy(adopted, pipeline.input);
        pipeline.stream.launch(pipeline.module.kernel("scale"), {1, count}, adopted, 5.0F, count);
        pipeline.stream.copy(pipeline.output, adopted);
    });
}

void mix_libraries() {
    const sluice::Client client;
    const Pipeline pipeline{client.device(0)};
    // For making handles, plans and graphs. A queued function or a borrower is given the context.
    const example::Owner context = example::enter_context(pipeline.device);

    launch_own_graph(pipeline);
    adopt_memory(pipeline);
    if (example::is_on_host()) {
        std::cout << "Skipped cuBLAS, cuFFT and NCCL, which need a GPU.\n";
        return;
    }
    call_cublas(pipeline);
    borrow_for_cufft(pipeline);
    if (void* const nccl = example::nccl::load()) {
        call_nccl(pipeline, nccl);
    } else {
        std::cout << "Skipped NCCL: libnccl.so.2 was not found. Set NCCL_LIBRARY to its path.\n";
    }
}

}  // namespace

int main() { return example::run(mix_libraries); }
