// Closing streams and clients, forking and exiting.

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/heap.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("closing a stream does not wait, and what it accepted still runs", "[lifecycle][brief]") {
    const Rig rig;
    const auto words = rig.words(100, 7);
    Words received(words.size());
    Sequence sequence(rig);
    Stream stream = rig.device.stream();
    const Gate gate(rig, stream);
    sequence.steps(stream, 2000);
    const Ticket last = stream.download(received, words);

    stream = {};
    CHECK(gate.is_holding());
    CHECK(is_pending(last));
    gate.open();
    CHECK(outcome(last) == ok);
    CHECK(sequence.is_as_expected());
    CHECK(received == Words(100, 7));
}

TEST_CASE("cancelling and closing one of two clients wakes its waiters and harms no other",
          "[lifecycle][brief]") {
    const Rig closing;
    const Rig staying;
    const auto kept = staying.words(1000, 7);
    const Ticket finished = closing.stream.mark();
    finish(finished);

    const Gate gate(closing, closing.stream);
    const Ticket pending = closing.stream.mark();
    const std::array waiters{Waiter([&] { return outcome(pending); }),
                             Waiter([&] { return synchronize(closing.stream); })};
    closing.client.cancel();
    const Waiter closer([&] { return call(sluice_client_close, closing.client.handle(), patience_ns()); });
    for (const Waiter& waiter : waiters) CHECK(waiter.outcome() == named(SLUICE_CLOSED));
    CHECK(staying.runs(staying.stream));
    CHECK(closer.is_waiting());
    CHECK(gate.is_holding());

    gate.open();
    CHECK(closer.outcome() == ok);
    CHECK(outcome(finished) == ok);
    settle(staying);
    CHECK(staying.read(kept) == Words(1000, 7));
}

TEST_CASE("closing a client cancels what has not been issued", "[lifecycle][brief]") {
    const Rig closing;
    const Rig staying;
    const Sequence sequence(closing);
    Ticket dependent;
    Ticket unissued;
    submit_together([&] {
        for (int i = 0; i != 100; ++i) unissued = sequence.doomed_step(closing.stream);
        dependent = staying.stream.wait_for(unissued);
        std::ignore = closing.client.close(0s);
    });
    CHECK(outcome(unissued) == named(SLUICE_CLOSED));
    CHECK(outcome(dependent) == named(SLUICE_CANCELLED));
    staying.stream.clear();
    CHECK(staying.runs(staying.stream));
    settle(staying);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a download's destination is not written after a close has woken its waiter",
          "[lifecycle][brief]") {
    const Rig closing;
    const Rig staying;
    const auto words = closing.words(megabyte, 1);
    Words destination(words.size());

    const Gate gate(closing, closing.stream);
    const Ticket download = closing.stream.download(destination, words);
    REQUIRE(eventually([&] { return staying.device.counters().staged_bytes > 0; }));
    const Waiter waiter([&] {
        Outcome woken = outcome(download);
        std::fill(destination.begin(), destination.end(), 2);
        return woken;
    });
    CHECK(call(sluice_client_close, closing.client.handle(), 0) == named(SLUICE_TIMEOUT));
    CHECK(waiter.outcome() == named(SLUICE_CLOSED));

    gate.open();
    CHECK(eventually([&] { return staying.device.counters().staged_bytes == 0; }));
    CHECK(differences(destination, Words(words.size(), 2)) == 0);
    CHECK(outcome(download) == named(SLUICE_CLOSED));
}

TEST_CASE("a closed client's running work keeps its buffers, module and completion word",
          "[lifecycle][brief]") {
    const Rig closing;
    const Rig staying;
    const auto words = closing.words(1000, 7);
    const Flag seen;
    const Flag done;
    const Stream old_stream = closing.device.stream();
    finish(Sequence(closing).steps(old_stream, 100));
    settle(staying);

    const Gate old_gate(closing, old_stream);
    old_stream.launch(closing.module.kernel("combine"), one_thread, seen.address(), words, 1U);
    old_stream.launch(closing.module.kernel("set_flag"), one_thread, done.address());
    REQUIRE(eventually([&] {
        const Counters counters = old_stream.counters();
        return counters.direct + counters.batched == 100 + 3;
    }));
    const tap::Count frees("cuMemFree");
    const tap::Count unloads("cuModuleUnload");
    CHECK_FALSE(closing.client.close(0s));

    // Were this stream given the old one's word, the old one's higher numbers would end its ticket.
    const Stream successor = staying.device.stream();
    Gate new_gate(staying);
    new_gate.add_to(successor);
    CHECK(frees.total() + unloads.total() == 0);
    old_gate.open();
    REQUIRE(eventually([&] { return done.load() == 1; }));
    CHECK(seen.load() == mix(0, 7));
    CHECK(eventually([&] { return new_gate.is_holding(); }));
    CHECK(staying.runs(staying.stream));
    CHECK(is_pending(new_gate.ticket()));

    new_gate.open();
    CHECK(eventually([&] { return frees.total() > 0 && unloads.total() > 0; }));
}

TEST_CASE("closing a client waits for its callbacks and unregisters its memory", "[lifecycle]") {
    const Rig rig;
    Words own(10'000);
    const auto registration = rig.device.pin(std::span(own));
    const tap::Count unpinned("cuMemHostUnregister");
    std::promise<void> release;
    std::atomic<bool> entered = false;
    rig.stream.mark().then([&entered, released = release.get_future()](sluice_status, std::string_view) {
        entered = true;
        released.wait_for(patience());
    });
    REQUIRE(eventually([&] { return entered.load(); }));

    rig.client.cancel();
    const Waiter closer([&] { return call(sluice_client_close, rig.client.handle(), patience_ns()); });
    CHECK(eventually([&] { return attempt([&] { rig.stream.mark(); }) != ok; }));
    CHECK(closer.is_waiting());
    release.set_value();
    CHECK(closer.outcome() == ok);
    CHECK(unpinned.total() == 1);
}

TEST_CASE("closing a client reclaims all that it never released", "[lifecycle]") {
    const Rig observer;
    const auto open_and_abandon = [&] {
        const Rig rig;
        finish(rig.stream.upload(BufferView<Word>(rig.words(1000).release()), Words(1000)));
        rig.device.allocate_pinned<Word>(1000).release();
        throw_unless(rig.client.close(patience()), "an idle client did not close");
        // Otherwise the next client could take the memory over, and acquire none of its own.
        settle(observer);
    };
    open_and_abandon();

    const std::array acquired{tap::Count("cuMemAlloc"), tap::Count("cuMemHostAlloc"),
                              tap::Count("cuModuleLoadDataEx")};
    const std::array released{tap::Count("cuMemFree"), tap::Count("cuMemFreeHost"),
                              tap::Count("cuModuleUnload")};
    for (int round = 0; round != 5; ++round) open_and_abandon();
    for (std::size_t kind = 0; kind != acquired.size(); ++kind) {
        CAPTURE(kind);
        CHECK(acquired.at(kind).total() >= 5);
        CHECK(eventually([&] { return released.at(kind).total() >= acquired.at(kind).total(); }));
    }
}

TEST_CASE("host memory is the same after ten times the commands", "[lifecycle][large]") {
    const Rig rig;
    Sequence sequence(rig);
    const auto run = [&](std::size_t backlogs) {
        for (std::size_t i = 0; i != backlogs; ++i) {
            submit_together([&] { sequence.steps(rig.stream, scaled(2000, 300)); });
            finish(sequence.digest<4097>(rig.stream));
        }
    };
    run(10);
    const std::size_t warm = heap_bytes_in_use();
    run(100);
    CHECK(heap_bytes_in_use() < warm + 4 * megabyte);
    CHECK(sequence.is_as_expected());
}

// Leaves through exit, so that whatever Sluice does at exit runs in the forked process too.
bool holds_after_fork(const std::function<bool()>& condition) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(static_cast<unsigned>(2 * patience().count()));
        std::exit(condition() ? EXIT_SUCCESS : EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe): one thread
    }
    return exit_code_of(child) == EXIT_SUCCESS;
}

TEST_CASE("a fork before first use works, and one after it gets a named error", "[process]") {
    if (delegated_to_child()) return;
    CHECK(holds_after_fork([] {
        const Rig rig;
        return rig.runs(rig.stream);
    }));

    const Rig rig;
    const Ticket ticket = rig.stream.mark();
    finish(ticket);
    CHECK(holds_after_fork([&] {
        const Expectation forked = named(SLUICE_FORKED, "fork");
        return attempt([&] { rig.stream.mark(); }) == forked && outcome(ticket) == forked &&
               attempt([] { const Client client; }) == forked;
    }));
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("exiting with queued work, static handles and a live producer is silent", "[process]") {
    constexpr int own_exit_code = 42;
    if (!is_child()) {
        const ChildRun run = run_child();
        CHECK(run.exit_code == own_exit_code);
        CHECK_THAT(run.output, Catch::Matchers::Equals(""));
        return;
    }
    static const Rig rig;
    static const auto words = rig.words(1000);
    std::thread([stream = rig.stream.handle()] {
        for (;;) sluice_stream_mark(stream, nullptr, nullptr);
    }).detach();
    for (Word i = 0; i != 2000; ++i) rig.stir(rig.stream, words, i);
    std::exit(own_exit_code);  // NOLINT(concurrency-mt-unsafe): exiting under a live thread is the point
}

}  // namespace
}  // namespace sluice::test
