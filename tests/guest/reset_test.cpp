// Other code resets the device. Each test runs in a child, and uses no Flag after the reset.
#include <sluice/sluice_labview.h>
#include <sluice/scope.hpp>

#include <string>
#include <vector>

#include "catch.hpp"
#include "library.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"

namespace sluice::test {
namespace {

const Expectation was_reset = named(SLUICE_DEVICE_LOST, "reset", "new client");
const auto none = Catch::Matchers::Equals("");

void reset_unannounced() { must(SLUICE_REAL(cuDevicePrimaryCtxReset, 11000)(0)); }

// Notices the calls that would give the driver something of the old context to use or to destroy.
class StaleCalls {
public:
    StaleCalls() {
        for (const char* name :
             {"cuMemFree", "cuMemFreeHost", "cuMemHostUnregister", "cuModuleUnload", "cuStreamDestroy",
              "cuEventDestroy", "cuGraphExecDestroy", "cuLaunchKernel", "cuStreamQuery",
              "cuStreamIsCapturing", "cuEventRecord", "cuStreamWriteValue64"})
            counts_.emplace_back(name, tap::Count(name));
    }

    [[nodiscard]] std::string made() const {
        std::string names;
        for (const auto& [name, count] : counts_) {
            if (count.total() != 0) names.append(name).append(" ");
        }
        return names;
    }

private:
    std::vector<std::pair<std::string, tap::Count>> counts_;
};

// A client that has something of every kind.
struct Tenant : Rig {
    Tenant() {
        submit_together([&] {
            for (Word i = 0; i != 20; ++i) stir(chained, buffer, i);
        });
        finish(chained.timestamp());
        Scope(stream).leave();
        std::ignore = device.allocate_pinned<Word>(1000);
        std::ignore = device.allocate<Word>(1000);
        sluice_ticket ticket{};
        detail::call(sluice_result_start, stream.handle(), buffer.handle(), 0U, buffer.size_bytes(), &result,
                     &ticket);
        finish(stream);
        settle(*this);
    }

    void check_is_lost() const {
        Words fetched(buffer.size());
        CHECK(call(sluice_result_fetch, result, fetched.data(), buffer.size_bytes(), 0) == was_reset);
        CHECK(attempt([&] { std::ignore = device.allocate_pinned<Word>(1000); }) == was_reset);
        CHECK(attempt([&] { std::ignore = device.allocate<Word>(1000); }) == was_reset);
        CHECK(attempt([&] { finish(stir(stream, buffer, 1)); }) == was_reset);
        CHECK(attempt([&] { std::ignore = module.variable<Word>("tally"); }) == was_reset);
        CHECK(attempt([&] { std::ignore = device.stream(); }) == was_reset);
        CHECK(attempt([&] { device.check_health(); }) == was_reset);
    }

    Buffer<Word> buffer = words(1000);
    Words own = Words(10'000);
    Registration<Word> registration = device.pin(std::span(own));
    Stream chained = device.stream({.batching = Batching::force});
    sluice_result result = 0;
};

bool works(const Rig& rig) {
    const auto words = rig.words(1000, 7);
    rig.stir(rig.stream, words, 1);
    return rig.read(words) == Words(1000, mix(7, 1));
}

TEST_CASE("a plug-in resets the device behind its queued kernels, and goes on with a new client", "[reset]") {
    if (delegated_to_child()) return;
    const Plugin plugin(1);
    const Tenant old;
    const Ticket queued = plugin.queue(old.stream, old.buffer, 2000);
    REQUIRE(plugin.call<bool>("plugin_reset"));
    CHECK(outcome(queued) == ok);

    const StaleCalls stale;
    old.check_is_lost();
    CHECK(old.client.close(patience()));
    CHECK_THAT(stale.made(), none);

    const Rig fresh;
    const auto sum = fresh.words(1);
    plugin.queue(fresh.stream, sum, 100);
    CHECK(fresh.read(sum) == Words{100});
}

TEST_CASE("a reset that nobody announced is noticed by whoever comes first", "[reset]") {
    if (!is_child()) {
        for (const char* first : {"worker", "caller", "closer", "successor"})
            check_child({{"SLUICE_TEST_FIRST", first}});
        return;
    }
    const std::string first = variable("SLUICE_TEST_FIRST");
    CAPTURE(first);
    Tenant old;
    reset_unannounced();
    // The context is alive again, under the same handle.
    CUcontext revived = nullptr;
    must(SLUICE_REAL(cuDevicePrimaryCtxRetain, 7000)(&revived, 0));

    const StaleCalls stale;
    if (first == "worker") CHECK(outcome(old.stir(old.stream, old.buffer, 1)) == was_reset);
    if (first == "closer") CHECK(old.client.close(patience()));
    if (first == "worker" || first == "caller") old.check_is_lost();
    const Rig fresh;
    const auto again = fresh.device.pin(std::span(old.own));
    if (first == "successor") old.check_is_lost();
    if (first != "closer") CHECK(old.client.close(patience()));
    CHECK_THAT(stale.made(), none);
    CHECK(works(fresh));
}

TEST_CASE("a worker that polls events asks about none that a reset has destroyed", "[reset]") {
    if (delegated_to_child({{"SLUICE_COMPLETION", "events"}})) return;
    const Rig old;
    const auto words = old.words(1);
    settle(old);
    std::optional<tap::Failure> unfinished(std::in_place, "cuEventQuery", CUDA_ERROR_NOT_READY, 1,
                                           tap::Failure::always);
    for (Word batch = 0; batch != 2; ++batch) {
        old.stir(old.stream, words, batch);
        old.stream.mark();
    }
    const Ticket last = old.stream.borrow(patience()).give_back();
    tap::Hold poll("cuEventQuery");
    REQUIRE(poll.wait_until_held());
    reset_unannounced();
    unfinished.reset();
    const tap::Failure first("cuEventQuery", CUDA_SUCCESS);
    const tap::Failure second("cuEventQuery", CUDA_ERROR_CONTEXT_IS_DESTROYED, 2);
    poll.release();
    CHECK(outcome(last) == was_reset);
    CHECK_FALSE(second.happened());
}

TEST_CASE("a reset inside a scope ends the scope with a named error", "[reset]") {
    if (!is_child()) {
        for (const char* announced : {"", "1"}) check_child({{"SLUICE_TEST_ANNOUNCED", announced}});
        check_child(under_the_shim());
        return;
    }
    CAPTURE(variable("SLUICE_TEST_ANNOUNCED"));
    const Rig old;
    settle(old);
    Scope scope(old.stream);
    if (!variable("SLUICE_TEST_ANNOUNCED").empty())
        CHECK(call(sluice_gpu_release, 0, SLUICE_FOREVER) == named(SLUICE_TIMEOUT, "cut off"));
    reset_unannounced();
    const StaleCalls stale;
    CHECK(attempt([&] { scope.leave(); }) == was_reset);
    CHECK(current_context() == nullptr);
    CHECK(old.client.close(patience()));
    CHECK_THAT(stale.made(), none);
    CHECK(works(Rig()));
}

TEST_CASE("a worker that looked for a reset just before a scope's one leaves its stream alone", "[reset]") {
    if (delegated_to_child()) return;
    const Rig old;
    settle(old);
    Scope scope(old.stream);
    tap::Hold look("cuCtxGetId", 1, 1);
    old.stream.mark();
    REQUIRE(look.wait_until_held());
    reset_unannounced();
    const StaleCalls stale;
    CHECK(attempt([&] { scope.leave(); }) == was_reset);
    // Stands for the answer from before the reset: any other error means that the context is alive.
    const tap::Failure outdated("cuCtxGetId", CUDA_ERROR_UNKNOWN);
    look.release();
    CHECK(old.client.close(patience()));
    CHECK(outdated.happened());
    CHECK_THAT(stale.made(), none);
}

TEST_CASE("a reset through the shim waits for another thread's scope, and lets it be left", "[reset]") {
    if (delegated_to_child(under_the_shim())) return;
    const Rig old;
    settle(old);
    Scope scope(old.stream);
    sluice_ticket behind{};
    REQUIRE(call(sluice_stream_mark, old.stream.handle(), &behind) == ok);
    const Waiter resetter([] { return attempt(reset_unannounced); });
    REQUIRE(eventually([&] { return sluice_ticket_wait(behind, 0, nullptr) == SLUICE_DEVICE_LOST; }));
    CHECK(resetter.is_waiting());
    scope.leave();
    CHECK(resetter.outcome() == ok);
    CHECK(works(Rig()));
}

TEST_CASE("a LabVIEW ring refuses a result that a reset has unmapped", "[reset]") {
    if (delegated_to_child()) return;
    constexpr std::int32_t count = 1000;
    const Rig old;
    const auto words = old.words(count);
    std::uint64_t ring = 0;
    REQUIRE(sluice_lv_ring_open(old.client.handle(), 0, 3, words.size_bytes(), &ring) == 0);
    REQUIRE(sluice_lv_ring_publish(nullptr, old.stream.handle(), ring, words.handle(), 0, 0, nullptr) == 0);
    finish(old.stream);
    settle(old);
    reset_unannounced();
    Words shown(count, 7);
    CHECK(sluice_lv_ring_fetch_u32(nullptr, ring, shown.data(), count, 0, nullptr, nullptr) ==
          SLUICE_LV_FIRST_ERROR + SLUICE_DEVICE_LOST);
    CHECK(shown == Words(count, 7));
}

TEST_CASE("a release that times out wakes waiters, and makes the reset safe all the same", "[reset]") {
    if (delegated_to_child()) return;
    const Rig old;
    const auto words = old.words(1);
    const Flag open;
    const Flag state;
    old.stream.launch(old.module.kernel("gate"), one_thread, open.address(), state.address(), patience_ns());
    const Ticket pending = old.stream.mark();
    REQUIRE(eventually([&] { return state.load() == gate_holding; }));
    const Waiter waiter([&] { return outcome(pending); });
    CHECK(call(sluice_gpu_release, 0, 0) == named(SLUICE_TIMEOUT, "cut off"));
    CHECK(waiter.outcome() == was_reset);

    const StaleCalls stale;
    open.store(1);
    reset_unannounced();
    CHECK(old.client.close(patience()));
    const Rig fresh;
    CHECK_THAT(stale.made(), none);
    CHECK(works(fresh));
}

TEST_CASE("another device's stream refuses memory that a reset has taken", "[reset]") {
    if (delegated_to_child()) return;
    const Rig old;
    const Stream elsewhere = old.client.device(1).stream();
    const auto kept = old.client.device(1).allocate<Word>(10);
    const auto pinned = old.device.allocate_pinned<Word>(10);
    const auto words = old.words(10);
    finish(elsewhere.copy(kept, words));
    REQUIRE(call(sluice_gpu_release, 0, patience_ns()) == ok);
    reset_unannounced();
    CHECK(attempt([&] { elsewhere.copy(kept, pinned); }) == was_reset);
    CHECK(attempt([&] { elsewhere.copy(kept, words); }) == was_reset);
    // On a GPU both devices stand for the one that was reset.
    CHECK(attempt([&] { finish(elsewhere.fill(kept, 1)); }) == (on_gpu() ? was_reset : ok));
}

TEST_CASE("the shim goes on queueing after a release that no reset follows", "[reset]") {
    if (delegated_to_child(under_the_shim())) return;
    const Rig old;
    Outsider program;
    const Stepper stepper;
    Word* const state = program.allocate(1);
    Word expected = program.read(state, 1)[0];
    for (int round = 0; round != 2; ++round) {
        stepper.steps(program.stream, state, 100);
        for (Word i = 0; i != 100; ++i) expected = mix(expected, i);
        if (round == 0) REQUIRE(call(sluice_gpu_release, 0, patience_ns()) == ok);
    }
    CHECK(program.read(state, 1) == Words{expected});
    CHECK(Client().device(0).counters().queued > 0);
}

}  // namespace
}  // namespace sluice::test
