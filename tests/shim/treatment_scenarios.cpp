// Which calls are queued, which wait for the worker and which do not, and who hears of a late failure.
#include <cudaTypedefs.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "tapped.hpp"

namespace sluice::test {
namespace {

constexpr CUresult refusal = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;

void expect_to_wait_for_the_worker(Busy& busy, const std::function<void()>& call, const char* what) {
    HeldWorker worker(busy);
    Caller caller(call);
    caller.await_standstill();
    expect(!caller.has_returned(), what);
    worker.release();
}

void expect_not_to_wait_for_the_worker(Busy& busy, const std::function<void()>& call, const char* what) {
    const HeldWorker worker(busy);
    const Caller caller(call);
    await([&] { return caller.has_returned(); }, what);
}

/// How many of a run of launches on this stream the worker makes.
long long count_queued(Tally& tally, Stream stream) {
    const tap::Count launches("cuLaunchKernel");
    tally.advance(stream);
    tally.check(stream);
    return static_cast<long long>(launches.total());
}

void pure_queries_do_not_wait_for_the_worker() {
    Busy busy;
    const auto ask = [&] {
        CUcontext context = nullptr;
        CUdevice device = 0;
        int number = 0;
        unsigned flags = 0;
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        void* value = &flags;
        SLUICE_MUST(cuCtxGetCurrent(&context));
        SLUICE_MUST(cuCtxSetCurrent(context));
        SLUICE_MUST(cuCtxGetDevice(&device));
        SLUICE_MUST(cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, device));
        SLUICE_MUST(cuDevicePrimaryCtxGetState(device, &flags, &number));
        SLUICE_MUST(cuStreamGetPriority(busy.stream, &number));
        SLUICE_MUST(cuPointerGetAttributes(1, &attribute, &value, address_of(busy.tally.word())));
    };
    expect_not_to_wait_for_the_worker(busy, ask, "pure queries return");

    settle(busy);
    ask();
    expect_equal(count_queued(busy.tally, busy.stream), usual_run, "launches queued after pure queries");
}

void setters_wait_only_if_they_change_something() {
    Busy busy;
    const auto set_stack = [] { SLUICE_MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048)); };
    expect_to_wait_for_the_worker(busy, set_stack, "a new limit waits");
    busy.tally.advance(busy.stream);
    expect_not_to_wait_for_the_worker(busy, set_stack, "an unchanged limit does not wait");

    const auto set_shared = [] { allow_step_shared_bytes(50 * 1024); };
    expect_to_wait_for_the_worker(busy, set_shared, "a new attribute waits");
    busy.tally.advance(busy.stream);
    expect_not_to_wait_for_the_worker(busy, set_shared, "an unchanged attribute does not wait");
    busy.tally.check(busy.stream);
}

void launches_that_record_an_event_go_direct() {
    CUfunction step = test_kernel("step");
    const OwnedEvent event(make_event());
    const DeviceWords word(allocate_device(1));
    Busy busy;
    Word* state = word.get();
    Word value = 0;
    std::array<void*, 2> values{&state, &value};
    CUlaunchAttribute attribute{};
    attribute.id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
    attribute.value.launchCompletionEvent.event = event.get();
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, busy.stream, &attribute, 1};
    const auto real_launch = tap::real<PFN_cuLaunchKernelEx_v11060>("cuLaunchKernelEx");
    const Code verdict = real_launch(&config, step, values.data(), nullptr);

    settle(busy);
    const tap::Count launches("cuLaunchKernel");
    expect_equal(cuLaunchKernelEx(&config, step, values.data(), nullptr), verdict, "the driver's verdict");
    busy.tally.check(busy.stream);
    expect(launches.total() == 0, "the worker does not make the launch");
    expect_to_wait_for_the_worker(
        busy, [&] { cuLaunchKernelEx(&config, step, values.data(), nullptr); }, "the launch waits");
}

void launches_in_clusters_are_queued() {
    CUfunction step = test_kernel("step");
    Busy busy;
    Word* state = busy.tally.word();
    Word value = 0;
    std::array<void*, 2> values{&state, &value};
    std::array<CUlaunchAttribute, 2> attributes{};
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[0].value.clusterDim = {1, 1, 1};
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[1].value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, busy.stream, attributes.data(), 2};
    const tap::Count launches("cuLaunchKernelEx");
    for (int made = 0; made != usual_run; ++made) {
        value = busy.tally.next_value();
        SLUICE_MUST(cuLaunchKernelEx(&config, step, values.data(), nullptr));
    }
    await([&] { return launches.total() - launches.by_this_thread() > usual_run / 2; },
          "the worker makes the launches");
    busy.tally.check(busy.stream);
}

/// Queues a launch that the driver refuses when the worker makes it.
void queue_refused_launch(Busy& busy) {
    const tap::Failure failure("cuLaunchKernel", refusal);
    succeed(launch_step(busy.stream, busy.tally.word(), 0), "a queued launch");
    await([&] { return failure.happened(); }, "the worker makes the launch");
}

void a_late_failure_stays_with_its_stream() {
    Busy other;
    Busy busy;
    settle(busy);
    queue_refused_launch(busy);
    busy.tally.advance(busy.stream);
    other.tally.check(other.stream);
    expect_equal(synchronize(busy.stream), refusal, "synchronizing the stream");
    // It is reported once, and has cancelled nothing.
    settle(busy);

    queue_refused_launch(busy);
    Code answer = not_ready;
    await([&] { return (answer = query(busy.stream)) != not_ready; }, "the stream falls idle");
    expect_equal(answer, refusal, "querying the stream");
    settle(busy);

    queue_refused_launch(busy);
    expect_equal(synchronize_device(), refusal, "synchronizing the context");
    busy.tally.check(busy.stream);
}

#if CUDA_VERSION >= 13000
void a_named_context_reports_its_own_late_failure() {
    expect(open_devices(2) == 2, "there is a second device");
    CUcontext first = nullptr;
    CUcontext second = nullptr;
    SLUICE_MUST(cuDevicePrimaryCtxRetain(&first, 0));
    SLUICE_MUST(cuDevicePrimaryCtxRetain(&second, 1));
    Busy busy;
    for (const auto synchronize_named :
         {cuCtxSynchronize_v2, look_up<PFN_cuCtxSynchronize_v13000>("cuCtxSynchronize", 13000)}) {
        settle(busy);
        queue_refused_launch(busy);
        succeed(synchronize_named(second), "synchronizing another context than the current one");
        use_device_on_this_thread(1);
        expect_equal(synchronize_named(first), refusal, "synchronizing the context that has the failure");
        use_device_on_this_thread(0);
    }
}
#endif

void a_late_failure_reaches_later_events() {
    const OwnedEvent before(make_event());
    const OwnedEvent after(make_event());
    Busy busy;
    for (const bool is_direct : {false, true}) {
        settle(busy);
        record(busy.stream, before.get());
        queue_refused_launch(busy);
        if (is_direct) succeed(synchronize(before.get()), "synchronizing an earlier event");
        record(busy.stream, after.get());
        succeed(synchronize(before.get()), "synchronizing an earlier event");
        expect_equal(synchronize(after.get()), refusal, "synchronizing a later event");
    }
    busy.tally.check(busy.stream);
}

void a_late_failure_outlives_its_stream() {
    Busy busy;
    settle(busy);
    queue_refused_launch(busy);
    busy.owner.reset();
    const OwnedStream next(make_stream(Blocking::no));
    succeed(synchronize(next.get()), "synchronizing another stream");
    expect_equal(synchronize_device(), refusal, "synchronizing the context");
    succeed(synchronize_device(), "synchronizing the context again");
}

/// As Sluice makes the streams that it lends.
Stream make_stream_unseen() {
    Stream stream = nullptr;
    SLUICE_MUST(tap::real<PFN_cuStreamCreate_v2000>("cuStreamCreate")(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

void nothing_is_held_back_on_a_lent_stream() {
    const OwnedEvent event(make_event());
    const PinnedWords seen(allocate_pinned(1));
    Stream lent = make_stream_unseen();
    Busy busy;
    busy.tally.check(busy.stream);

    const tap::Count launches("cuLaunchKernel");
    const tap::Count copies("cuMemcpyDtoHAsync");
    const tap::Count records("cuEventRecord");
    busy.tally.advance(lent);
    download(lent, seen.get(), busy.tally.word(), 1);
    record(lent, event.get());
    SLUICE_MUST(tap::real<PFN_cuStreamSynchronize_v2000>("cuStreamSynchronize")(lent));
    expect_equal(*seen, busy.tally.expected(), "the word once the real driver finds the stream idle");
    expect(launches.total() + copies.total() + records.total() == 0, "the worker makes none of the calls");
    expect(count_queued(busy.tally, busy.stream) > 0, "the application's own stream is still queued on");
}

void a_lent_stream_keeps_its_order_against_events() {
    const OwnedEvent event(make_event());
    Stream lent = make_stream_unseen();
    Busy busy;
    for (int round = 0; round != 3; ++round) {
        HeldWorker worker(busy);
        record(busy.stream, event.get());
        Caller borrower([&] {
            wait_for(lent, event.get());
            busy.tally.advance(lent);
            record(lent, event.get());
        });
        borrower.await_standstill();
        worker.release();
        borrower.join();
        wait_for(busy.stream, event.get());
        busy.tally.advance(busy.stream);
    }
    busy.tally.check(busy.stream);
}

void an_exit_waits_for_the_worker() {
    static Busy* busy = nullptr;
    // Registered before the shim has a worker, so that it runs after the shim's own handlers.
    succeed(std::atexit([] { busy->tally.check(busy->stream); }), "atexit");
    busy = new Busy;
    static auto* const worker = new HeldWorker(*busy);
    busy->tally.advance(busy->stream);

    static std::atomic<bool> is_exiting = false;
    succeed(std::atexit([] { is_exiting = true; }), "atexit");
    std::thread([] {
        await([] { return is_exiting && is_asleep(getpid()); }, "the exit waits");
        // What is tested is a time limit: the runtime's own would have dropped the launches by now.
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
        worker->release();
    }).detach();
}

}  // namespace

std::vector<Scenario> treatment_scenarios() {
    return {
        {"pure_queries", pure_queries_do_not_wait_for_the_worker},
            {"setters", setters_wait_only_if_they_change_something},
            {"launch_attributes", launches_that_record_an_event_go_direct},
            {"clusters", launches_in_clusters_are_queued},
            {"late_failure", a_late_failure_stays_with_its_stream},
#if CUDA_VERSION >= 13000
            {"late_failure_named", a_named_context_reports_its_own_late_failure},
#endif
            {"late_failure_events", a_late_failure_reaches_later_events},
            {"late_failure_destroyed", a_late_failure_outlives_its_stream},
            {"lent_stream", nothing_is_held_back_on_a_lent_stream},
            {"lent_stream_events", a_lent_stream_keeps_its_order_against_events}, {
            "held_exit", an_exit_waits_for_the_worker
        }
    };
}

}  // namespace sluice::test
