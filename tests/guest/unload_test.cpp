// A plug-in that is unloaded with its __global__ functions in use.
#include <unistd.h>

#include "catch.hpp"
#include "library.hpp"
#include "support/child.hpp"

namespace sluice::test {
namespace {

Stream stream_with(const Rig& rig, Batching batching) { return rig.device.stream({.batching = batching}); }

const void* function_of(const Plugin& plugin) { return plugin.call<const void*>("plugin_function"); }

Outcome forget(const void* function, std::int64_t timeout) {
    return call(sluice_kernel_forget, &function, 1U, timeout);
}

TEST_CASE("a plug-in that is reloaded with changed code runs that code, in clients that stayed open",
          "[unload]") {
    const std::array<Rig, 2> rigs;
    const std::array streams{stream_with(rigs[0], Batching::force), stream_with(rigs[1], Batching::off)};
    const std::array sums{rigs[0].words(1), rigs[1].words(1)};
    Word expected = 0;
    for (Word round = 0; round != 4; ++round) {
        const Word edition = 1 + round % 2;
        Plugin plugin(edition);
        for (std::size_t index = 0; index != 2; ++index) {
            plugin.queue(streams.at(index), sums.at(index));
            submit_together([&] { plugin.queue(streams.at(index), sums.at(index), 20); });
        }
        plugin.unload();
        expected += 21 * edition;
        for (std::size_t index = 0; index != 2; ++index) {
            REQUIRE(synchronize(streams.at(index)) == ok);
            CHECK(rigs.at(index).read(sums.at(index)) == Words{expected});
        }
    }
    CHECK(streams[0].counters().batched > 0);
}

TEST_CASE("launches that cannot be issued before their plug-in goes fail by name, and never run",
          "[unload]") {
    const Rig rig;
    const auto sum = rig.words(1);
    const Stream stream = stream_with(rig, Batching::force);
    Plugin plugin(1);
    finish(plugin.queue(stream, sum));
    Parking parking(stream);
    const Ticket first = plugin.queue(stream, sum);
    const Ticket last = plugin.queue(stream, sum, 20);
    plugin.unload();

    const std::array launches{tap::Count("cuLaunchKernel"), tap::Count("cuGraphAddKernelNode")};
    parking.end();
    CHECK(outcome(first) == named(SLUICE_INVALID_HANDLE, "add_edition", "unloaded"));
    CHECK(outcome(last) == named(SLUICE_CANCELLED));
    CHECK(launches[0].total() + launches[1].total() == 0);

    stream.clear();
    const Plugin changed(2);
    finish(changed.queue(stream, sum));
    CHECK(rig.read(sum) == Words{3});
}

TEST_CASE("forgetting a function waits for a chain that is being built of it, and destroys that",
          "[unload]") {
    const Rig rig;
    const auto sum = rig.words(1);
    const Stream stream = stream_with(rig, Batching::force);
    const Plugin plugin(1);
    finish(plugin.queue(stream, sum));

    tap::Hold build("cuGraphAddKernelNode");
    submit_together([&] { plugin.queue(stream, sum, 20); });
    REQUIRE(build.wait_until_held());
    const tap::Count destroyed("cuGraphExecDestroy");
    const tap::Count launched("cuGraphLaunch");
    const Waiter forgetter([&] { return forget(function_of(plugin), 0); });
    CHECK(synchronize(stream) == named(SLUICE_INVALID_HANDLE, "unloaded"));
    CHECK(forgetter.is_waiting());
    build.release();
    CHECK(forgetter.outcome() == ok);
    CHECK(destroyed.total() >= 1);
    CHECK(launched.total() == 0);
}

TEST_CASE("forgetting gives up on a worker that is held in the driver, which then launches no more",
          "[unload]") {
    const Rig rig;
    const auto sum = rig.words(1);
    const Plugin plugin(1);
    finish(plugin.queue(rig.stream, sum));
    WorkerPause pause;
    const Ticket late = plugin.queue(rig.stream, sum);
    CHECK(forget(function_of(plugin), 0) == named(SLUICE_TIMEOUT, "driver call"));
    pause.resume();
    CHECK(outcome(late) == named(SLUICE_INVALID_HANDLE, "unloaded"));
}

TEST_CASE("one plug-in's going leaves another's kernels alone, even if their symbols are shared",
          "[unload]") {
    const Rig rig;
    const auto sum = rig.words(1);
    const Plugin staying(1, RTLD_GLOBAL);
    Plugin going(2);
    staying.queue(rig.stream, sum);
    finish(going.queue(rig.stream, sum));
    Parking parking(rig.stream);
    staying.queue(rig.stream, sum);
    going.unload();
    parking.end();
    CHECK(rig.read(sum) == Words{4});
}

TEST_CASE("a function that a plug-in's destructor launches is forgotten too", "[unload]") {
    const Rig rig;
    const auto sum = rig.words(1);
    Plugin plugin(1);
    settle(rig);
    // First, so that the destructor runs when the function has been forgotten once already.
    plugin.call<void>("plugin_queue_at_unload", &rig.stream, sum.data());
    plugin.queue(rig.stream, sum);
    plugin.unload();
    const Plugin changed(2);
    changed.queue(rig.stream, sum);
    CHECK(rig.read(sum) == Words{4});
}

TEST_CASE("forgetting and releasing check their input, and start no driver", "[unload]") {
    if (delegated_to_child()) return;
    const tap::Count calls;
    CHECK(forget(&calls, 0) == ok);
    CHECK(call(sluice_kernel_forget, nullptr, 0U, 0) == ok);
    CHECK(call(sluice_kernel_forget, nullptr, 1U, 0) == named(SLUICE_INVALID_ARGUMENT, "functions"));
    CHECK(call(sluice_gpu_release, 0, 0) == ok);
    CHECK(call(sluice_gpu_release, -1, 0) == named(SLUICE_NO_DEVICE, "-1"));
    CHECK(calls.total() == 0);
    const Client client;
    CHECK(call(sluice_gpu_release, 99, 0) == named(SLUICE_NO_DEVICE, "99"));
}

TEST_CASE("a process and its fork exit silently with a plug-in's launches stuck in the queue", "[unload]") {
    constexpr int own_exit_code = 42;
    if (!is_child()) {
        // LeakSanitizer would warn, in the fork, of the threads that are not there.
        const ChildRun run = run_child({{"ASAN_OPTIONS", "detect_leaks=0"}});
        CHECK(run.exit_code == own_exit_code);
        CHECK_THAT(run.output, Catch::Matchers::Equals(""));
        return;
    }
    const Rig rig;
    const auto sum = rig.words(1);
    const Plugin plugin(1);
    finish(plugin.queue(rig.stream, sum));
    const Parking parking(rig.stream);
    plugin.queue(rig.stream, sum, 100);
    const pid_t child = fork();
    if (child == 0) alarm(static_cast<unsigned>(patience().count()));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): exiting under live threads is the point
    std::exit(child == 0 ? own_exit_code : exit_code_of(child));
}

}  // namespace
}  // namespace sluice::test
