// What needs the runtime API or a real GPU.
#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <thread>

#include "scenario.hpp"

namespace sluice::test {
namespace {

__device__ Word symbol;

__global__ void step_once(Word* state, Word value) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *state = mix(*state, value);
}

__global__ void step_block_by_block(Word* state) {
    for (unsigned block = 0; block != gridDim.x; ++block) {
        if (block == blockIdx.x && threadIdx.x == 0) *state = mix(*state, block);
        cooperative_groups::this_grid().sync();
    }
}

__global__ void step_by_symbol(Word* state) { *state = mix(*state, symbol); }

__global__ void print_word(const Word* state) { printf("  the device sees %u\n", *state); }

__global__ void count_new_grid_ids(Word* last_and_count) {
    Word id = 0;
    asm volatile("mov.u32 %0, %%gridid;" : "=r"(id));
    last_and_count[1] += id != last_and_count[0] ? 1 : 0;
    last_and_count[0] = id;
}

void each_launch_has_its_own_grid_id() {
    constexpr Word launches = 2000;
    const DeviceWords words(allocate_device(2));
    write_word(words.get(), ~Word{0});
    write_word(words.get() + 1, 0);
    for (Word made = 0; made != launches; ++made)
        count_new_grid_ids<<<1, 1, 0, cudaStreamLegacy>>>(words.get());
    SLUICE_MUST(synchronize_device());
    expect_equal(read_word(words.get() + 1), launches, "launches with another id than the one before");
}

void configured_launches_keep_their_place() {
    Busy busy;
    cudaLaunchAttribute priority{};
    priority.id = cudaLaunchAttributePriority;
    for (int made = 0; made != usual_run; ++made) {
        const cudaLaunchConfig_t config{dim3(2),     dim3(32),  0,
                                        busy.stream, &priority, made % 10 == 9 ? 1U : 0U};
        SLUICE_MUST(cudaLaunchKernelEx(&config, step_once, busy.tally.word(), busy.tally.next_value()));
    }
    busy.tally.check(busy.stream);
}

void cooperative_launches_keep_their_place() {
    constexpr unsigned blocks = 4;
    Busy busy;
    Word* state = busy.tally.word();
    void* value = &state;
    for (int round = 0; round != 4; ++round) {
        SLUICE_MUST(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(step_block_by_block), blocks,
                                                32, &value, 0, busy.stream));
        for (Word block = 0; block != blocks; ++block) busy.tally.note_step(block);
        busy.tally.advance(busy.stream, 20);
    }
    busy.tally.check(busy.stream);
}

void a_capture_takes_exactly_its_own_launches() {
    constexpr Word each = 20;
    const OwnedEvent event(make_event());
    const OwnedStream branch(make_stream(Blocking::no));
    Busy busy;
    const auto pass = [&](Stream from, Stream to) {
        record(from, event.get());
        wait_for(to, event.get());
    };
    pass(busy.stream, branch.get());
    busy.tally.advance(branch.get());
    pass(branch.get(), busy.stream);

    SLUICE_MUST(cudaStreamBeginCapture(busy.stream, cudaStreamCaptureModeGlobal));
    for (Word value = 0; value != each; ++value)
        SLUICE_MUST(launch_step(busy.stream, busy.tally.word(), value));
    pass(busy.stream, branch.get());
    for (Word value = 0; value != each; ++value)
        SLUICE_MUST(launch_step(branch.get(), busy.tally.word(), value));
    pass(branch.get(), busy.stream);
    cudaGraph_t graph = nullptr;
    SLUICE_MUST(cudaStreamEndCapture(busy.stream, &graph));

    std::size_t nodes = 0;
    SLUICE_MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
    expect(nodes == 2 * each, "the graph has a node for each captured launch");
    cudaGraphExec_t executable = nullptr;
    SLUICE_MUST(cudaGraphInstantiate(&executable, graph, 0));
    for (int round = 0; round != 3; ++round) {
        busy.tally.advance(busy.stream);
        SLUICE_MUST(cudaGraphLaunch(executable, busy.stream));
        for (Word node = 0; node != nodes; ++node) busy.tally.note_step(node % each);
    }
    busy.tally.check(busy.stream);
    SLUICE_MUST(cudaGraphExecDestroy(executable));
    SLUICE_MUST(cudaGraphDestroy(graph));
}

void synchronizing_flushes_the_device_printf() {
    Busy busy;
    for (int round = 0; round != 3; ++round) {
        print_word<<<1, 1, 0, busy.stream>>>(busy.tally.word());
        SLUICE_MUST(synchronize(busy.stream));
        show("the host expects", busy.tally.expected());
        busy.tally.advance(busy.stream, 20);
    }
    busy.tally.check(busy.stream);
}

void per_thread_streams_belong_to_their_threads() {
    const OwnedEvent event(make_event());
    Busy busy;
    for (int round = 0; round != 3; ++round) {
        record(busy.stream, event.get());
        std::thread([&] {
            wait_for(cudaStreamPerThread, event.get());
            busy.tally.advance(cudaStreamPerThread);
            busy.tally.advance(legacy_stream());
            busy.tally.advance(nullptr);
            busy.tally.advance(cudaStreamPerThread);
            record(cudaStreamPerThread, event.get());
        }).join();
        wait_for(busy.stream, event.get());
        busy.tally.advance(busy.stream);
    }
    busy.tally.check(busy.stream);
}

void symbols_pools_and_managed_memory_keep_their_place() {
    Word* managed = nullptr;
    SLUICE_MUST(cudaMallocManaged(&managed, sizeof(Word)));
    Busy busy;
    for (Word round = 0; round != 4; ++round) {
        SLUICE_MUST(
            cudaMemcpyToSymbolAsync(symbol, &round, sizeof round, 0, cudaMemcpyHostToDevice, busy.stream));
        step_by_symbol<<<1, 1, 0, busy.stream>>>(busy.tally.word());
        busy.tally.note_step(round);
        busy.tally.advance(busy.stream, 20);

        Word* pooled = nullptr;
        SLUICE_MUST(cudaMallocAsync(&pooled, sizeof(Word), busy.stream));
        copy_on_device(busy.stream, pooled, busy.tally.word(), 1);
        copy_on_device(busy.stream, managed, pooled, 1);
        SLUICE_MUST(cudaFreeAsync(pooled, busy.stream));
    }
    busy.tally.check(busy.stream);
    expect_equal(*managed, busy.tally.expected(), "the word in managed memory");
    SLUICE_MUST(cudaFree(managed));
}

}  // namespace

std::vector<Scenario> own_scenarios() {
    return {{"configured_launches", configured_launches_keep_their_place},
            {"cooperative", cooperative_launches_keep_their_place},
            {"capture", a_capture_takes_exactly_its_own_launches},
            {"grid_id", each_launch_has_its_own_grid_id},
            {"printf", synchronizing_flushes_the_device_printf},
            {"per_thread_streams", per_thread_streams_belong_to_their_threads},
            {"other_memory", symbols_pools_and_managed_memory_keep_their_place}};
}

}  // namespace sluice::test
