// What only a driver-API program can do. All of it runs on the host driver too.
#include <cudaTypedefs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "driver_calls.hpp"

namespace sluice::test {
namespace {

void extra_arguments_are_copied_at_the_call() {
    CUfunction step = test_kernel("step");
    Busy busy;
    struct {
        Word* state;
        Word value;
    } buffer{};
    for (int made = 0; made != usual_run; ++made) {
        buffer = {busy.tally.word(), busy.tally.next_value()};
        std::size_t size = sizeof buffer.state + sizeof buffer.value;
        std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE,
                                   &size, CU_LAUNCH_PARAM_END};
        SLUICE_MUST(cuLaunchKernel(step, 1, 1, 1, 1, 1, 1, 0, busy.stream, nullptr, extra.data()));
        if (made % 50 != 49) continue;
        std::array<void*, 2> values{&buffer.state, &buffer.value};
        const Code both = cuLaunchKernel(step, 1, 1, 1, 1, 1, 1, 0, busy.stream, values.data(), extra.data());
        expect(both != 0, "arguments given both ways are refused");
        show("both ways", both);
        const Code neither = launch(busy.stream, step, nullptr);
        expect(neither != 0, "missing arguments are refused");
        show("neither way", neither);
    }
    busy.tally.check(busy.stream);
}

template <std::size_t Total>
void launch_digests(Busy& busy) {
    CUfunction digest = test_kernel(("digest_" + std::to_string(Total)).c_str());
    Word* state = busy.tally.word();
    Payload<Total> payload{};
    std::array<void*, 2> values{&state, &payload};
    for (std::uint8_t round = 0; round != 6; ++round) {
        std::iota(std::begin(payload.bytes), std::end(payload.bytes), round);
        SLUICE_MUST(launch(busy.stream, digest, values.data()));
        busy.tally.note_write(mix_bytes(busy.tally.expected(), payload.bytes, sizeof payload));
    }
}

void arguments_of_every_size_arrive_whole() {
    Busy busy;
    launch_digests<9>(busy);
    launch_digests<257>(busy);
    launch_digests<4097>(busy);
    launch_digests<32764>(busy);
    busy.tally.check(busy.stream);
}

void configured_launches_keep_their_shape() {
    CUfunction step_by_shape = test_kernel("step_by_shape");
    Busy busy;
    Word* state = busy.tally.word();
    void* value = &state;
    for (unsigned made = 0; made != usual_run; ++made) {
        const CUlaunchConfig config{1 + made % 5, 2, 3, 4, 1 + made % 2, 6, 0, busy.stream, nullptr, 0};
        SLUICE_MUST(cuLaunchKernelEx(&config, step_by_shape, &value, nullptr));
        for (const Word extent : {config.gridDimX, 2U, 3U, 4U, config.blockDimY, 6U})
            busy.tally.note_step(extent);
    }
    busy.tally.check(busy.stream);
}

void launches_in_clusters_keep_their_order_and_their_errors() {
    CUfunction step_by_shape = test_kernel("step_by_shape");
    Busy busy;
    Word* state = busy.tally.word();
    void* value = &state;
    std::array<CUlaunchAttribute, 2> attributes{};
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
    attributes[1].value.clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_SPREAD;
    const auto launch_in_clusters = [&](unsigned blocks, unsigned cluster) {
        attributes[0].value.clusterDim = {cluster, 1, 1};
        const CUlaunchConfig config{blocks, 1, 1, 32, 1, 1, 0, busy.stream, attributes.data(), 2};
        const Code code = cuLaunchKernelEx(&config, step_by_shape, &value, nullptr);
        for (const Word extent : {blocks, 1U, 1U, 32U, 1U, 1U}) {
            if (code == 0) busy.tally.note_step(extent);
        }
        return code;
    };
    for (unsigned made = 0; made != usual_run; ++made) {
        const Code code = launch_in_clusters(2 + made % 3 * 2, 2);
        if (made % 50 != 49) continue;
        show("whole clusters", code);
        show("half a cluster", launch_in_clusters(3, 2));
        show("too large a cluster", launch_in_clusters(15, 15));
    }
    busy.tally.check(busy.stream);
}

void unified_copies_find_their_direction() {
    const DeviceWords device(allocate_device(1));
    const PinnedWords pinned(allocate_pinned(1));
    Busy busy;
    const auto copy = [&](Word* to, const Word* from) {
        SLUICE_MUST(cuMemcpyAsync(address_of(to), address_of(from), sizeof(Word), busy.stream));
    };
    for (Word round = 0; round != 4; ++round) {
        Word pageable = round;
        copy(busy.tally.word(), &pageable);
        pageable = ~round;
        busy.tally.note_write(round);
        busy.tally.advance(busy.stream, 20);
        copy(device.get(), busy.tally.word());
        copy(pinned.get(), device.get());
        copy(&pageable, pinned.get());
        succeed(synchronize(busy.stream), "synchronizing a stream");
        expect_equal(pageable, busy.tally.expected(), "the word after a copy of each kind");
    }
}

void bad_copies_and_fills_fail_at_the_call() {
    constexpr std::size_t beyond = std::size_t{1} << 30U;
    const PinnedWords pinned(allocate_pinned(1));
    Busy busy;
    const CUdeviceptr word = address_of(busy.tally.word());
    for (const Code code :
         {cuMemcpyDtoHAsync(pinned.get(), word, beyond, busy.stream),
          cuMemcpyHtoDAsync(0, pinned.get(), sizeof(Word), busy.stream),
          cuMemsetD8Async(word, 0, beyond, busy.stream), cuMemsetD32Async(word + 1, 0, 1, busy.stream),
          cuEventRecord(nullptr, busy.stream)}) {
        expect(code != 0, "a bad call is refused");
        show("code", code);
    }
    busy.tally.check(busy.stream);
}

void a_reloaded_module_is_not_mistaken_for_the_last() {
    const PinnedWords seen(allocate_pinned(1));
    Busy busy;
    Word* destination = seen.get();
    void* value = &destination;
    for (Word round = 0; round != 4; ++round) {
        CUmodule module = load_module(round % 2 == 0 ? "first_edition" : "second_edition");
        CUfunction edition = function_in(module, "add_edition");
        *seen = 0;
        for (int made = 0; made != usual_run; ++made) SLUICE_MUST(launch(busy.stream, edition, &value));
        SLUICE_MUST(cuModuleUnload(module));
        busy.tally.check(busy.stream);
        expect_equal(*seen, (1 + round % 2) * usual_run, "the sum of the editions that ran");
    }
}

void looked_up_functions_keep_order_with_exported_ones() {
    // The runtime, too, asks the lookup for itself.
    const auto lookup = look_up<PFN_cuGetProcAddress_v12000>("cuGetProcAddress", 12000);
    void* address = nullptr;
    SLUICE_MUST(lookup("cuLaunchKernel", &address, 12000, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
    const auto launch_kernel = reinterpret_cast<PFN_cuLaunchKernel_v4000>(address);
    const auto read = look_up<PFN_cuMemcpyDtoH_v3020>("cuMemcpyDtoH", 12000);
    const auto synchronize_context = look_up<PFN_cuCtxSynchronize_v2000>("cuCtxSynchronize", 12000);

    CUfunction step = test_kernel("step");
    Busy busy(Blocking::yes);
    Word* state = busy.tally.word();
    for (int made = 0; made != usual_run; ++made) {
        Word value = busy.tally.next_value();
        std::array<void*, 2> values{&state, &value};
        SLUICE_MUST(launch_kernel(step, 1, 1, 1, 1, 1, 1, 0, busy.stream, values.data(), nullptr));
        busy.tally.advance(busy.stream, 1);
    }
    Word actual = 0;
    SLUICE_MUST(read(&actual, address_of(state), sizeof actual));
    expect_equal(actual, busy.tally.expected(), "the word through a looked-up copy");
    busy.tally.advance(busy.stream);
    SLUICE_MUST(synchronize_context());
    SLUICE_MUST(query(busy.stream));

    auto status = CU_GET_PROC_ADDRESS_SUCCESS;
    show("unknown name", lookup("cuNoSuchCall", &address, 12000, CU_GET_PROC_ADDRESS_DEFAULT, &status));
    expect_equal(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, "the status of an unknown name");
}

/// Launches on a word that every context can reach.
struct SharedTally {
    SharedTally() { *word = expected; }

    void advance(Stream stream, CUfunction step) {
        Word* state = word.get();
        for (Word value = 0; value != usual_run; ++value) {
            std::array<void*, 2> values{&state, &value};
            SLUICE_MUST(launch(stream, step, values.data()));
            expected = mix(expected, value);
        }
    }

    void check(Stream stream) const {
        succeed(synchronize(stream), "synchronizing a stream");
        expect_equal(*word, expected, "the word after launches in two contexts");
    }

    PinnedWords word{allocate_pinned(1)};
    Word expected = 1;
};

/// What it takes to launch in the current context, and to hand over to another.
struct Side {
    Side() { SLUICE_MUST(cuCtxGetCurrent(&context)); }

    CUcontext context = nullptr;
    std::unique_ptr<CUmod_st, Releaser<cuModuleUnload>> module{load_module("test_kernels")};
    CUfunction step = function_in(module.get(), "step");
    OwnedStream stream{make_stream(Blocking::no)};
    OwnedStream idle{make_stream(Blocking::no)};
    OwnedEvent event{make_event()};
};

void take_turns_with(CUcontext other) {
    SharedTally tally;
    const Side here;
    SLUICE_MUST(cuCtxSetCurrent(other));
    {
        const Side there;
        const Side* from = &there;
        const Side* to = &here;
        for (int round = 0; round != 8; ++round) {
            tally.advance(from->stream.get(), from->step);
            record(from->stream.get(), from->event.get());
            SLUICE_MUST(cuCtxSetCurrent(to->context));
            wait_for(to->stream.get(), from->event.get());
            // The wait must not come to mean this record.
            SLUICE_MUST(cuCtxSetCurrent(from->context));
            record(from->idle.get(), from->event.get());
            SLUICE_MUST(cuCtxSetCurrent(to->context));
            std::swap(from, to);
        }
        tally.check(from->stream.get());
    }
    use_device_on_this_thread();
}

void events_order_streams_of_two_devices() {
    int devices = 0;
    SLUICE_MUST(cuDeviceGetCount(&devices));
    const CUdevice device = devices > 1 ? 1 : 0;
    show("the other device", device);
    CUcontext other = nullptr;
    SLUICE_MUST(cuDevicePrimaryCtxRetain(&other, device));
    take_turns_with(other);
    // Ending one device's context leaves the other's work alone.
    Busy busy;
    SLUICE_MUST(cuDevicePrimaryCtxRelease(device));
    busy.tally.advance(busy.stream);
    busy.tally.check(busy.stream);
}

void a_created_context_keeps_its_order() {
    Busy busy;
    void* create = nullptr;
    cuGetProcAddress("cuCtxCreate", &create, 3020, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
    // The host driver has primary contexts only.
    if (create != nullptr) {
        CUcontext created = nullptr;
        SLUICE_MUST(reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(create)(&created, 0, 0));
        SLUICE_MUST(cuCtxPopCurrent(nullptr));
        take_turns_with(created);
        SLUICE_MUST(look_up<PFN_cuCtxDestroy_v4000>("cuCtxDestroy", 4000)(created));
    }
    busy.tally.advance(busy.stream);
    busy.tally.check(busy.stream);
}

void per_thread_streams_belong_to_their_threads() {
    Busy busy(Blocking::yes);
    Gate gate;
    gate.hold(CU_STREAM_PER_THREAD);
    std::thread([&] {
        use_device_on_this_thread();
        succeed(synchronize(busy.stream), "synchronizing a stream");
        busy.tally.advance(CU_STREAM_PER_THREAD);
        busy.tally.check(CU_STREAM_PER_THREAD);
    }).join();
    gate.open_from_host();
    gate.check();
    for (Stream stream : {CU_STREAM_PER_THREAD, legacy_stream(), CU_STREAM_PER_THREAD})
        busy.tally.advance(stream);
    busy.tally.check(CU_STREAM_PER_THREAD);
}

void a_capture_takes_exactly_its_own_launches() {
    constexpr Word captured = 20;
    Busy busy;
    SLUICE_MUST(cuStreamBeginCapture(busy.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (Word value = 0; value != captured; ++value)
        SLUICE_MUST(launch_step(busy.stream, busy.tally.word(), value));
    CUgraph graph = nullptr;
    SLUICE_MUST(cuStreamEndCapture(busy.stream, &graph));
    std::size_t nodes = 0;
    SLUICE_MUST(cuGraphGetNodes(graph, nullptr, &nodes));
    expect(nodes == captured, "the graph has a node for each captured launch");

    CUgraphExec executable = nullptr;
    SLUICE_MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    busy.tally.advance(busy.stream);
    SLUICE_MUST(cuGraphLaunch(executable, busy.stream));
    for (Word value = 0; value != captured; ++value) busy.tally.note_step(value);
    busy.tally.check(busy.stream);
    SLUICE_MUST(cuGraphExecDestroy(executable));
    SLUICE_MUST(cuGraphDestroy(graph));
}

void the_last_release_ends_the_context() {
    {
        const Busy busy;
        CUcontext context = nullptr;
        SLUICE_MUST(cuDevicePrimaryCtxRetain(&context, 0));
        SLUICE_MUST(cuDevicePrimaryCtxRelease(0));
        busy.tally.check(busy.stream);
    }
    SLUICE_MUST(cuDevicePrimaryCtxRelease(0));
    unsigned flags = 0;
    int active = 1;
    SLUICE_MUST(cuDevicePrimaryCtxGetState(0, &flags, &active));
    expect_equal(active, 0, "the context is active after its last release");
    expect(open_device(), "the device opens again");
    const Busy busy;
    busy.tally.check(busy.stream);
}

void a_forked_child_exits_while_work_is_queued() {
    constexpr int child_status = 7;
    constexpr unsigned child_seconds = 5;
    Busy busy;
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        alarm(child_seconds);
        int version = 0;
        cuDriverGetVersion(&version);
        std::exit(child_status);  // NOLINT(concurrency-mt-unsafe): the exit handlers are what is tested
    }
    int status = 0;
    expect(child > 0 && waitpid(child, &status, 0) == child, "the child is waited for");
    expect(WIFEXITED(status), "the child ends by itself");
    expect_equal(WEXITSTATUS(status), child_status, "the child's status");
    busy.tally.advance(busy.stream);
    busy.tally.check(busy.stream);
}

// No thread here chooses a context, so plain CUDA refuses the first allocation.
void the_context_holds_on_any_thread() {
    std::unique_ptr<Tally> tally;
    OwnedStream stream;
    std::thread([&] { tally = std::make_unique<Tally>(); }).join();
    std::thread([&] { stream.reset(make_stream(Blocking::yes)); }).join();
    std::thread([&] { tally->advance(stream.get()); }).join();
    std::thread([&] { tally->advance(legacy_stream()); }).join();
    std::thread([&] { tally->check(stream.get()); }).join();
}

}  // namespace

std::vector<Scenario> own_scenarios() {
    std::vector<Scenario> scenarios{
        {"extra_arguments", extra_arguments_are_copied_at_the_call},
        {"argument_sizes", arguments_of_every_size_arrive_whole},
        {"configured_launches", configured_launches_keep_their_shape},
        {"clusters", launches_in_clusters_keep_their_order_and_their_errors},
        {"unified_copies", unified_copies_find_their_direction},
        {"bad_copies", bad_copies_and_fills_fail_at_the_call},
        {"reload", a_reloaded_module_is_not_mistaken_for_the_last},
        {"lookup", looked_up_functions_keep_order_with_exported_ones},
        {"two_devices", events_order_streams_of_two_devices},
        {"created_context", a_created_context_keeps_its_order},
        {"per_thread_streams", per_thread_streams_belong_to_their_threads},
        {"capture", a_capture_takes_exactly_its_own_launches},
        {"recapture", a_recapture_takes_its_launches},
        {"kernel_attributes", a_kernels_attributes_govern_its_function},
        {"texture_reference", a_texture_reference_is_read_as_last_bound, false},
        {"other_stream_last", a_short_run_that_another_stream_ends_is_right, false},
        {"fork_and_join", streams_that_fork_and_join_are_right, false},
        {"beside_capture", other_streams_go_on_beside_a_capture, false},
        {"short_runs", short_runs_and_alternating_streams_are_right, false},
        {"blocking_waits", a_program_that_sleeps_in_its_waits_is_right, false},
        {"ready_after_event", a_stream_is_ready_once_its_last_event_is},
        {"many_streams", many_streams_come_and_go},
        {"release", the_last_release_ends_the_context},
        {"fork", a_forked_child_exits_while_work_is_queued},
        {"any_thread", the_context_holds_on_any_thread, false}};
    for (const auto& group : {freeing_scenarios(), lone_scenarios()})
        scenarios.insert(scenarios.end(), group.begin(), group.end());
    return scenarios;
}

}  // namespace sluice::test
