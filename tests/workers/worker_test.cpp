// What the runtime does not use, but a layer over someone else's streams needs: draining, foreign streams, a
// policy that cancels nothing, and restart.
#include <future>

#include "catch.hpp"
#include "support/backend.hpp"
#include "support/data.hpp"
#include "tap.hpp"
#include "workers/device/worker_set.hpp"

namespace sluice {
namespace {

using test::Word;

Time soon() { return Clock::now() + test::patience(); }

template <class T>
T value_of(Expected<T> expected) {
    if (!expected.ok()) throw std::runtime_error(expected.status().message());
    return std::move(*expected);
}

void require(CUresult result) { test::throw_unless(result == CUDA_SUCCESS, "a driver call failed"); }

// An application with its own hold on the context, its own module and mapped words, beside a set of workers.
class Application {
public:
    Application() {
        const std::string image = test::read_file(test::module_path());
        require(driver.module_load(&module_, image.data(), 0, nullptr, nullptr));
        load(step_, "step", 12);
        load(gate_, "gate", 24);
        require(driver.host_allocate(reinterpret_cast<void**>(&words_), sizeof *words_,
                                     CU_MEMHOSTALLOC_DEVICEMAP));
        new (words_) Mapped;
    }
    Application(const Application&) = delete;
    Application& operator=(const Application&) = delete;
    ~Application() {
        open_gate();
        std::ignore = workers.restart(0, never);
        driver.host_free(words_);
        driver.module_unload(module_);
    }

    std::shared_ptr<Worker> worker() { return value_of(workers.worker(0)); }
    std::shared_ptr<Timeline> open(const TimelineOptions& options = {}) {
        return value_of(worker()->open(options));
    }

    ir::Launch step(Word value, bool will_run = true) {
        if (will_run) expected_ = test::mix(expected_, value);
        return pack(step_, &words_->state, value, 0);
    }

    // The application's own launch, made without the worker.
    void step_directly(CUstream stream, Word value) {
        expected_ = test::mix(expected_, value);
        Word* state = &words_->state;
        std::array<void*, 2> arguments{&state, &value};
        require(driver.launch(static_cast<CUfunction>(step_.function), 1, 1, 1, 1, 1, 1, 0, stream,
                              arguments.data(), nullptr));
    }

    void hold(Timeline& timeline) {
        const auto patience = static_cast<std::uint64_t>(std::chrono::nanoseconds(test::patience()).count());
        timeline.try_submit(
            pack(gate_, &words_->open, reinterpret_cast<std::uintptr_t>(&words_->gate), patience));
        test::throw_unless(test::eventually([this] { return is_holding(); }), "the gate did not start");
    }
    [[nodiscard]] bool is_holding() const { return words_->gate == test::gate_holding; }
    void open_gate() { words_->open = 1; }

    [[nodiscard]] bool is_as_expected() const { return words_->state == expected_; }

    const Driver driver = value_of(Driver::load(test::variable("SLUICE_DRIVER")));

private:
    struct Mapped {
        Word state = 0;
        std::atomic<Word> open = 0;
        std::atomic<Word> gate = 0;
    };

    void load(ir::Kernel& kernel, const char* name, std::uint32_t argument_bytes) {
        CUfunction function = nullptr;
        require(tap::real<PFN_cuModuleGetFunction_v2000>("cuModuleGetFunction")(&function, module_, name));
        require(driver.function_load(function));
        kernel.function = function;
        kernel.name = name;
        kernel.argument_bytes = argument_bytes;
    }

    static ir::Launch pack(const ir::Kernel& kernel, const void* first, std::uint64_t second,
                           std::uint64_t third) {
        const std::array<std::uint64_t, 3> arguments{reinterpret_cast<std::uintptr_t>(first), second, third};
        ir::Launch launch;
        launch.kernel = &kernel;
        std::memcpy(launch.inline_arguments.data(), arguments.data(), sizeof arguments);
        return launch;
    }

    PrimaryHold primary_;
    const ContextScope scope_{value_of(primary_.retain(driver, 0))};
    CUmodule module_ = nullptr;
    ir::Kernel step_;
    ir::Kernel gate_;
    Mapped* words_ = nullptr;
    Word expected_ = 0;

public:
    WorkerSet workers{driver, {0}};
};

Status wait(Timeline& timeline, std::uint64_t number, Time deadline) {
    timeline.wait_completed(number, deadline);
    return timeline.outcome(number);
}

TEST_CASE_METHOD(Application, "a drain waits for the worker, and not for the GPU") {
    const auto timeline = open({.batching = BatchingMode::off, .foreign = {}});
    hold(*timeline);
    tap::Hold pause("cuLaunchKernel");
    timeline->try_submit(step(1));
    const std::uint64_t last = timeline->try_submit(step(2));
    REQUIRE(pause.wait_until_held());
    CHECK_FALSE(
        timeline->wait_issued(timeline->last_submitted(), Clock::now() + std::chrono::milliseconds(10)));

    auto drained = std::async(std::launch::async,
                              [&] { return timeline->wait_issued(timeline->last_submitted(), soon()); });
    pause.release();
    CHECK(drained.get());
    CHECK(is_holding());
    CHECK(wait(*timeline, last, at_once).code() == Code::timeout);
    open_gate();
    CHECK(wait(*timeline, last, soon()).ok());
    CHECK(is_as_expected());
}

TEST_CASE_METHOD(Application,
                 "after a drain, an application's own launches follow those queued on its stream") {
    const bool is_legacy = GENERATE(false, true);
    CUstream stream = CU_STREAM_LEGACY;
    if (!is_legacy) require(driver.stream_create(&stream, CU_STREAM_DEFAULT, 0));
    const auto timeline = open({.batching = BatchingMode::force, .foreign = ForeignStream{stream}});

    for (Word round = 0; round < 5; ++round) {
        tap::Hold pause("cuLaunchKernel");
        timeline->try_submit(step(round));
        REQUIRE(pause.wait_until_held());
        for (Word value = 0; value < 8; ++value) timeline->try_submit(step(round * value));
        pause.release();
        REQUIRE(timeline->wait_issued(timeline->last_submitted(), soon()));
        step_directly(stream, 99);
    }
    CHECK(timeline->counters.batched == 40);

    // The stream is still the application's when the timeline, and then the worker, are gone.
    timeline->close();
    REQUIRE(workers.restart(0, soon()).ok());
    step_directly(stream, 7);
    require(tap::real<PFN_cuStreamSynchronize_v2000>("cuStreamSynchronize")(stream));
    CHECK(is_as_expected());
    if (!is_legacy) CHECK(driver.stream_destroy(stream) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(Application, "a timeline that only remembers failures runs what follows one") {
    const auto timeline =
        open({.batching = BatchingMode::off, .on_failure = OnFailure::remember, .foreign = {}});
    const tap::Failure second_launch("cuLaunchKernel", CUDA_ERROR_INVALID_VALUE, 2);
    const std::uint64_t before = timeline->try_submit(step(1));
    const std::uint64_t failed = timeline->try_submit(step(2, false));
    CHECK(wait(*timeline, timeline->try_submit(step(3)), soon()).ok());
    CHECK(is_as_expected());
    CHECK(wait(*timeline, failed, at_once).code() == Code::driver_error);
    CHECK(timeline->admission().ok());
    CHECK(timeline->failures.failure_through(before).ok());
    CHECK(timeline->failures.failure_through(failed + 1).code() == Code::driver_error);

    const std::uint64_t cleared = timeline->try_submit(ir::Clear{});
    CHECK(wait(*timeline, cleared, soon()).ok());
    CHECK(timeline->failures.failure_through(cleared).ok());
}

TEST_CASE_METHOD(Application, "a restart drops every driver resource, and the next use starts afresh") {
    const std::array<std::pair<tap::Count, tap::Count>, 6> made_and_dropped{{
        {tap::Count("cuDevicePrimaryCtxRetain"), tap::Count("cuDevicePrimaryCtxRelease")},
        {tap::Count("cuStreamCreateWithPriority"), tap::Count("cuStreamDestroy")},
        {tap::Count("cuEventCreate"), tap::Count("cuEventDestroy")},
        {tap::Count("cuMemHostRegister"), tap::Count("cuMemHostUnregister")},
        {tap::Count("cuGraphCreate"), tap::Count("cuGraphDestroy")},
        {tap::Count("cuGraphInstantiateWithFlags"), tap::Count("cuGraphExecDestroy")},
    }};
    for (int life = 0; life < 3; ++life) {
        const auto timeline = open({.batching = BatchingMode::force, .foreign = {}});
        open()->close();
        tap::Hold pause("cuStreamWriteValue64");
        timeline->try_submit(ir::Mark{});
        REQUIRE(pause.wait_until_held());
        timeline->try_submit(step(1));
        const std::uint64_t last = timeline->try_submit(step(2));
        pause.release();
        REQUIRE(wait(*timeline, last, soon()).ok());
        CHECK(is_as_expected());

        REQUIRE(workers.restart(0, soon()).ok());
        CHECK(timeline->admission().code() == Code::device_lost);
        CHECK(wait(*timeline, last, at_once).ok());
        CHECK(worker_of(*timeline).open({}).status().code() == Code::device_lost);
        for (const auto& [made, dropped] : made_and_dropped) {
            CHECK(made.total() > 0);
            CHECK(made.total() == dropped.total());
        }
    }
}

TEST_CASE_METHOD(Application, "a restart keeps everything while work is on the GPU, and can be tried again") {
    const auto timeline = open();
    hold(*timeline);
    const tap::Count unpinned("cuMemHostUnregister");
    CHECK(workers.restart(0, Clock::now() + std::chrono::milliseconds(10)).code() == Code::timeout);
    CHECK(unpinned.total() == 0);
    CHECK(is_holding());
    open_gate();
    CHECK(workers.restart(0, soon()).ok());
    CHECK(unpinned.total() > 0);
}

}  // namespace
}  // namespace sluice
