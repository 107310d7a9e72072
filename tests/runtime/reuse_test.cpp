// Freed memory changes hands only when that is safe, and does so even on a device that is never idle.

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

TEST_CASE("memory freed behind a cancelled wait is not reused while the awaited work needs it",
          "[memory][brief]") {
    const bool cancels_first = GENERATE(false, true);
    const bool waits_through_another = GENERATE(false, true);
    CAPTURE(cancels_first, waits_through_another);
    const Rig rig;
    const Stream user = rig.device.stream();
    const Stream relay = rig.device.stream();
    const Stream freeing = rig.device.stream();
    auto words = rig.words(1000);

    const Gate gate(rig, user);
    WorkerPause pause;  // Or the wait could be issued, and then it is too late to cancel.
    const Ticket use = user.fill(words, 666);
    const Ticket wait = (waits_through_another ? relay : freeing).wait_for(use);
    if (waits_through_another) freeing.wait_for(relay.mark());
    const auto cancel = [&] {
        REQUIRE(wait.cancel());
        pause.resume();
        if (cancels_first || waits_through_another) REQUIRE(outcome(wait) == named(SLUICE_CANCELLED));
    };
    if (cancels_first) cancel();
    freeing.free(std::move(words));
    if (!cancels_first) cancel();

    const auto on_stream = freeing.allocate<Word>(1000);
    const Ticket filled = freeing.fill(on_stream, 1);
    CHECK(rig.runs(rig.stream));
    const auto elsewhere = rig.words(1000, 2);
    CHECK(gate.is_holding());

    gate.open();
    finish(use);
    finish(filled);
    CHECK(differences(rig.read(on_stream), Words(1000, 1)) == 0);
    CHECK(differences(rig.read(elsewhere), Words(1000, 2)) == 0);
}

TEST_CASE("frees behind a long kernel take up none of a stream's capacity", "[memory]") {
    const Rig rig;
    const Stream small = rig.device.stream({.capacity = 4, .when_full = WhenFull::refuse});
    const Gate gate(rig, small);
    for (int count = 0; count != 20; ++count) std::ignore = rig.device.allocate<Word>(1);
    REQUIRE(eventually([&] { return small.counters().queued == 21; }));
    for (int count = 0; count != 20; ++count) REQUIRE(rig.runs(rig.stream));
    for (int count = 0; count != 3; ++count) CHECK(attempt([&] { small.mark(); }) == ok);
    CHECK(attempt([&] { small.mark(); }) == named(SLUICE_FULL));
}

TEST_CASE("a closed client's memory serves the next client while the device stays busy", "[memory]") {
    const Rig rig;
    settle(rig);
    const Gate gate(rig, rig.stream);
    const tap::Count allocations("cuMemAlloc");
    for (int life = 0; life != 5; ++life) {
        const Client client;
        std::ignore = client.device(0).allocate<Byte>(8 * megabyte);
    }
    CHECK(allocations.total() == 1);
    CHECK(gate.is_holding());
}

TEST_CASE("a trim gets its idle moment beside a stream that is never empty", "[memory][large]") {
    const Rig rig;
    const Kernel gate = rig.module.kernel("gate");
    const Flag never_opened;
    const Flag state;
    std::ignore = rig.device.allocate<Byte>(megabyte);

    // Each runs until its own deadline, and many more are in flight than one short spell of holding outlasts.
    const Stream busy = rig.device.stream({.batching = Batching::off});
    const std::uint64_t length_ns = 3'000'000;
    Ticket last;
    for (int count = 0; count != 4000; ++count) {
        last = busy.launch(gate, one_thread, never_opened.address(), state.address(), length_ns);
    }
    CHECK(rig.device.trim(patience()));
    CHECK(is_pending(last));
    CHECK(rig.device.counters().pool_reserved == 0);
}

TEST_CASE("unloaded modules do not pile up beside a stream that is never empty", "[memory][large]") {
    const Rig rig;
    const Flag never_opened;
    const Flag state;
    const Stream busy = rig.device.stream({.batching = Batching::off});
    const std::uint64_t length_ns = 200'000;
    std::atomic<bool> is_over = false;
    auto flood = std::async(std::launch::async, [&, gate = rig.module.kernel("gate")] {
        while (!is_over) busy.launch(gate, one_thread, never_opened.address(), state.address(), length_ns);
    });
    const tap::Count unloads("cuModuleUnload");
    std::uint64_t most_left = 0;
    for (std::uint64_t loaded = 1; loaded <= 150; ++loaded) {
        const Client visitor;
        std::ignore = visitor.device(0).load_module_file(module_path("first_edition"));
        most_left = std::max(most_left, loaded - std::min(loaded, unloads.total()));
    }
    is_over = true;
    flood.get();
    CHECK(most_left <= 130);
    busy.cancel();
}

}  // namespace
}  // namespace sluice::test
