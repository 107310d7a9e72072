// Polling, cancelling and callbacks.

#include <atomic>
#include <future>

#include "catch.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

// Runs `action` in a callback of the ticket. The future holds what it returned.
template <class Action>
auto in_callback(Ticket ticket, Action action) {
    std::packaged_task<std::invoke_result_t<Action, Outcome>(Outcome)> task(std::move(action));
    auto future = task.get_future().share();
    ticket.then([task = std::move(task)](sluice_status status, std::string_view message) mutable {
        task({status, std::string(message)});
    });
    return future;
}

std::shared_future<Outcome> heard(Ticket ticket) {
    return in_callback(ticket, [](Outcome outcome) { return outcome; });
}

template <class Value>
Value value_of(const std::shared_future<Value>& future) {
    throw_unless(future.wait_for(patience()) == std::future_status::ready, "the callback was not called");
    return future.get();
}

TEST_CASE("a ticket is pending until its command ends, and then answers every thread", "[tickets][brief]") {
    const Rig rig;
    const Gate gate(rig, rig.stream);
    const Ticket mark = rig.stream.mark();
    CHECK_FALSE(mark.ready());
    CHECK_FALSE(mark.wait(1ms));
    CHECK_FALSE(mark.wait(-1s));
    CHECK_FALSE(rig.stream.synchronize(1ms));
    CHECK(call(sluice_ticket_wait, mark.handle(), 0) == named(SLUICE_TIMEOUT));

    const std::array waiters{Waiter([&] { return outcome(mark); }),
                             Waiter([&] { return attempt([&] { mark.wait(); }); }),
                             Waiter([&] { return call(sluice_ticket_wait, mark.handle(), INT64_MAX); }),
                             Waiter([&] { return attempt([&] { rig.stream.synchronize(); }); })};
    for (const Waiter& waiter : waiters) CHECK(waiter.is_waiting());
    gate.open();
    for (const Waiter& waiter : waiters) CHECK(waiter.outcome() == ok);
    CHECK(mark.ready());
}

TEST_CASE("polling alone sees a ticket end", "[tickets][brief]") {
    const Rig rig;
    Sequence sequence(rig);
    const Ticket last = sequence.steps(rig.stream, 10);
    CHECK(eventually([&] { return last.ready(); }));
    CHECK(sequence.is_as_expected());
}

TEST_CASE("the ticket of a mark or a copy to the host does not wait for later work", "[tickets][brief]") {
    const Rig rig;
    const auto words = rig.words(100, 3);
    const auto pinned = rig.device.allocate_pinned<Word>(words.size());
    Words host(words.size());
    Sequence sequence(rig);
    Gate later_work(rig);

    WorkerPause pause;
    sequence.steps(rig.stream, 4);
    Ticket exact;
    SECTION("mark") { exact = rig.stream.mark(); }
    SECTION("download") { exact = rig.stream.download(host, words); }
    SECTION("copy") { exact = rig.stream.copy(pinned, words); }
    later_work.add_to(rig.stream);
    pause.resume();

    CHECK(outcome(exact) == ok);
    CHECK(sequence.is_as_expected());
    CHECK(eventually([&] { return later_work.is_holding(); }));
}

TEST_CASE("cancelling a ticket skips that command alone", "[cancel][brief]") {
    const Rig rig;
    Sequence sequence(rig);
    Ticket before;
    Ticket cancelled;
    submit_together([&] {
        before = sequence.steps(rig.stream, 5);
        cancelled = sequence.doomed_step(rig.stream);
        sequence.steps(rig.stream, 5);
        CHECK(call(sluice_ticket_cancel, cancelled.handle()) == ok);
    });
    CHECK(synchronize(rig.stream) == ok);
    CHECK(outcome(before) == ok);
    CHECK(outcome(cancelled) == named(SLUICE_CANCELLED));
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a command that has been issued can no longer be cancelled", "[cancel]") {
    const Rig rig;
    const Gate gate(rig, rig.stream);
    CHECK(call(sluice_ticket_cancel, gate.ticket().handle()) == named(SLUICE_TOO_LATE));
    gate.open();
    CHECK(outcome(gate.ticket()) == ok);
    CHECK_FALSE(gate.ticket().cancel());
    CHECK(outcome(gate.ticket()) == ok);
}

TEST_CASE("a cancel that races the worker says truly whether the command ran", "[cancel][brief]") {
    const Rig rig;
    const auto counter = rig.words(1);
    const Kernel count_up = rig.module.kernel("count_up");
    Word ran = 0;
    int lies = 0;
    for (int round = 0; round != 200; ++round) {
        const Ticket ticket = rig.stream.launch(count_up, one_thread, counter);
        for (int i = 0; i != round % 8; ++i) std::this_thread::yield();
        const bool cancelled = ticket.cancel();
        ran += cancelled ? 0 : 1;
        lies += outcome(ticket).status == (cancelled ? SLUICE_CANCELLED : SLUICE_OK) ? 0 : 1;
    }
    CHECK(lies == 0);
    CHECK(rig.read(counter)[0] == ran);
}

TEST_CASE("cancelling a stream drops what has not been issued and leaves it usable", "[cancel][brief]") {
    const Rig rig;
    auto words = rig.words(1000);
    Sequence sequence(rig);
    const Gate gate(rig, rig.stream);
    std::vector<Ticket> dropped(300);
    submit_together([&] {
        for (Ticket& ticket : dropped) ticket = sequence.doomed_step(rig.stream);
        dropped.push_back(rig.stream.upload(words, Words(words.size())));
        rig.stream.free(std::move(words));
        rig.stream.cancel();
        sequence.steps(rig.stream, 3);
    });
    gate.open();

    CHECK(synchronize(rig.stream) == ok);
    CHECK(outcome(gate.ticket()) == ok);
    const auto is_cancelled = [](Ticket ticket) { return ticket.status() == SLUICE_CANCELLED; };
    CHECK(std::all_of(dropped.begin(), dropped.end(), is_cancelled));
    CHECK(sequence.is_as_expected());
    CHECK(eventually(
        [&] { return rig.device.counters().pool_used + rig.device.counters().staged_bytes == 0; }));
}

TEST_CASE("a download that timed out and was cancelled never writes its destination", "[cancel][brief]") {
    const std::size_t count = GENERATE(std::size_t{100}, 3 * megabyte);
    const bool whole_stream = GENERATE(false, true);
    const Rig rig;
    const Stream held = rig.device.stream();
    const auto words = rig.words(count, 1);
    Words destination(count, 2);

    const Gate gate(rig, held);
    const Ticket download = held.download(destination, words);
    REQUIRE(eventually([&] { return held.counters().staged_bytes > 0; }));
    CHECK_FALSE(download.wait(1ms));
    CHECK((whole_stream ? call(sluice_stream_cancel, held.handle())
                        : call(sluice_ticket_cancel, download.handle())) == ok);
    CHECK(gate.is_holding());

    gate.open();
    CHECK(outcome(download) == named(SLUICE_CANCELLED));
    CHECK(rig.runs(held));
    CHECK(eventually([&] { return held.counters().staged_bytes == 0; }));
    CHECK(differences(destination, Words(count, 2)) == 0);
}

TEST_CASE("each callback is called once, after its command, on one other thread", "[callbacks][brief]") {
    const Rig rig;
    std::vector<std::thread::id> threads;
    const auto note_thread = [&](sluice_status, std::string_view) {
        threads.push_back(std::this_thread::get_id());
    };
    const Gate gate(rig, rig.stream);
    auto saw_gate_passed = in_callback(gate.ticket(), [&](const Outcome&) { return gate.was_passed(); });
    for (int i = 0; i != 50; ++i) {
        const Ticket mark = rig.stream.mark();
        mark.then(note_thread);
        mark.then(note_thread);
    }
    gate.open();
    CHECK(value_of(saw_gate_passed));
    finish(rig.stream);
    gate.ticket().then(note_thread);

    REQUIRE(rig.client.close(patience()));
    REQUIRE(threads.size() == 101);
    CHECK(std::count(threads.begin(), threads.end(), threads[0]) == 101);
    CHECK(threads[0] != std::this_thread::get_id());
}

TEST_CASE("a callback hears the outcome and its message", "[callbacks][brief]") {
    const Rig rig;
    const auto words = rig.words(1);
    CHECK(value_of(heard(rig.stream.mark())) == ok);
    std::shared_future<Outcome> follower;
    const Ticket failed = fail_a_fill(rig.stream, words, [&] { follower = heard(rig.stream.mark()); });
    CHECK(value_of(heard(failed)) == named(SLUICE_DRIVER_ERROR, "fill"));
    CHECK(value_of(follower) == named(SLUICE_CANCELLED, "fill"));
}

TEST_CASE("a download's callback sees all of its data", "[callbacks][brief]") {
    const Rig rig;
    const Bytes data = noise(6 * megabyte);
    const auto buffer = rig.device.allocate<Byte>(data.size());
    Bytes received(data.size());
    rig.stream.upload(buffer, data);
    const Ticket download = rig.stream.download(received, buffer);
    CHECK(value_of(in_callback(download, [&](const Outcome&) { return differences(received, data); })) == 0);
}

TEST_CASE("a slow callback delays neither launches nor downloads", "[callbacks]") {
    const Rig rig;
    const auto words = rig.words(megabyte, 5);
    std::atomic<bool> entered = false;
    std::atomic<bool> released = false;
    auto outlasted = in_callback(rig.stream.mark(), [&](const Outcome&) {
        entered = true;
        return eventually([&] { return released.load(); });
    });
    REQUIRE(eventually([&] { return entered.load(); }));
    CHECK(rig.runs(rig.stream));
    CHECK(differences(rig.read(words), Words(megabyte, 5)) == 0);
    released = true;
    CHECK(value_of(outlasted));
}

TEST_CASE("a callback may submit, and one that throws harms no other", "[callbacks]") {
    const Rig rig;
    Sequence sequence(rig);
    const Ticket first = sequence.step(rig.stream);
    first.then([](sluice_status, std::string_view) { throw std::runtime_error("from a callback"); });
    const Ticket second =
        value_of(in_callback(first, [&](const Outcome&) { return sequence.step(rig.stream); }));
    CHECK(outcome(second) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("in a callback, a call that would have to wait is a named error", "[callbacks][brief]") {
    const Rig rig;
    const Stream full = rig.device.stream({.capacity = 2});
    const Stream held = rig.device.stream();
    const Bytes large(12 * megabyte);
    const auto buffer = rig.device.allocate<Byte>(large.size());
    Bytes small(1);
    const Ticket finished = rig.stream.mark();
    Gate gate(rig, full);
    gate.add_to(held);
    Result<Byte> result = held.download(buffer.subview(0, 1));
    const Ticket pending = full.mark();
    const auto from_callback = [&](const std::function<void()>& action) {
        return value_of(in_callback(finished, [&](const Outcome&) { return attempt(action); }));
    };

    const Expectation would_block = named(SLUICE_WOULD_BLOCK, "callback");
    CHECK(from_callback([&] { full.mark(); }) == would_block);
    CHECK(from_callback([&] { pending.wait(); }) == would_block);
    CHECK(from_callback([&] { full.synchronize(); }) == would_block);
    CHECK(from_callback([&] { result.fetch(small); }) == would_block);
    CHECK(from_callback([&] { held.upload(buffer, large); }) == would_block);
    CHECK(from_callback([&] { finished.wait(); }) == ok);
    CHECK(from_callback([&] { throw_unless(!pending.ready(), "a held mark was ready"); }) == ok);
    CHECK(gate.is_holding());

    gate.open();
    CHECK(rig.runs(full));
    CHECK(rig.runs(held));
}

TEST_CASE("a callback may close its own client, which then does not wait", "[callbacks][brief]") {
    const Rig rig;
    const Stream held = rig.device.stream();
    const Gate gate(rig, held);
    auto pending = heard(held.mark());
    const Outcome closing = value_of(in_callback(rig.stream.mark(), [&](const Outcome&) {
        return call(sluice_client_close, rig.client.handle(), SLUICE_FOREVER);
    }));
    CHECK(closing == ok);
    CHECK(attempt([&] { held.mark(); }) == named(SLUICE_INVALID_HANDLE));
    CHECK(gate.is_holding());
    gate.open();
    CHECK(value_of(pending) == ok);
}

}  // namespace
}  // namespace sluice::test
