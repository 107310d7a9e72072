// Other libraries' work on a stream: queued functions and borrowing.

#include <latch>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/outsider.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("work on the raw stream runs in program order", "[loans][brief]") {
    const bool borrows = GENERATE(true, false);
    CAPTURE(borrows);
    const Rig rig;
    const Outsider outsider;
    const auto word = rig.words(1);
    Word expected = 0;
    Word received = 0;
    for (Word round = 0; round != 50; ++round) {
        rig.stream.fill(word, round);
        rig.stir(rig.stream, word, 1);
        const auto work = [&outsider, &word, round](RawStream raw) {
            outsider.step(raw, word.data(), round);
        };
        if (borrows) {
            work(rig.stream.borrow().raw());
        } else {
            rig.stream.call(work);
        }
        rig.stir(rig.stream, word, 2);
        expected = mix(mix(mix(round, 1), round), 2);
        finish(rig.stream.download({&received, 1}, word));
        REQUIRE(received == expected);
    }
}

TEST_CASE("a function that blocks delays no other stream, and no earlier ticket", "[loans][brief]") {
    const Rig rig;
    const Stream second = rig.device.stream();
    const Stream bystander = rig.device.stream();
    Sequence sequence(rig);
    std::latch entered(2);
    std::latch may_return(1);
    const auto block = [&](RawStream /*raw*/) {
        entered.count_down();
        may_return.wait();
    };
    Ticket before;
    Ticket after;
    submit_together([&] {
        before = sequence.step(rig.stream);
        rig.stream.call(block);
        second.call(block);
        after = sequence.step(rig.stream);
    });
    entered.wait();
    CHECK(outcome(before) == ok);
    CHECK(outcome(bystander.call([](RawStream /*raw*/) {})) == ok);
    CHECK(rig.runs(bystander));
    CHECK(is_pending(after));
    may_return.count_down();
    CHECK(outcome(after) == ok);
    CHECK(synchronize(second) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a function has its device's context, and does not wait for the GPU", "[loans]") {
    const Rig rig(GENERATE(0, 1));
    const Outsider outsider(rig.device.index());
    const Gate gate(rig, rig.stream);
    std::promise<CUcontext> seen;
    const Ticket called = rig.stream.call([&](RawStream /*raw*/) { seen.set_value(current_context()); });
    CHECK(seen.get_future().get() == outsider.context);
    CHECK(is_pending(called));
    gate.open();
    CHECK(outcome(called) == ok);
}

TEST_CASE("a function that throws fails its ticket, once its work has ended", "[loans][brief]") {
    const Rig rig;
    const Outsider outsider;
    const Sequence sequence(rig);
    const Flag open;
    Ticket called;
    Ticket follower;
    submit_together([&] {
        called = rig.stream.call([&](RawStream raw) {
            outsider.hold(raw, open);
            throw std::runtime_error("no plan for 100%s");
        });
        follower = sequence.doomed_step(rig.stream);
    });
    REQUIRE(eventually([&] { return attempt([&] { rig.stream.mark(); }).status == SLUICE_STREAM_FAILED; }));
    CHECK(is_pending(called));
    open.store(1);
    CHECK(outcome(called) == named(SLUICE_FUNCTION_FAILED, "call", "no plan for 100%s"));
    CHECK(outcome(follower) == named(SLUICE_CANCELLED));
    rig.stream.clear();
    CHECK(rig.runs(rig.stream));
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a C function fails its ticket by what it returns", "[loans]") {
    const Rig rig;
    const sluice_function refuse = [](void*, RawStream, sluice_error*) { return -7; };
    sluice_ticket ticket{};
    REQUIRE(call(sluice_stream_call, rig.stream.handle(), refuse, nullptr, nullptr, &ticket) == ok);
    CHECK(outcome(Ticket(ticket)) == named(SLUICE_FUNCTION_FAILED, "-7"));
    CHECK(call(sluice_stream_call, rig.stream.handle(), nullptr, nullptr, nullptr, nullptr) ==
          named(SLUICE_INVALID_ARGUMENT, "function"));
}

TEST_CASE("a function that will not run is destroyed, before its client's closing returns",
          "[loans][brief]") {
    const Rig rig;
    const auto held = std::make_shared<int>(0);
    WorkerPause pause;
    const Ticket called = rig.stream.call([held](RawStream /*raw*/) { *held = 1; });
    REQUIRE(called.cancel());
    pause.resume();
    CHECK(outcome(called) == named(SLUICE_CANCELLED));
    CHECK(rig.client.close(patience()));
    CHECK(held.use_count() == 1);
    CHECK(*held == 0);
}

TEST_CASE("closing a client waits for a function that is running", "[loans]") {
    const Rig rig;
    std::latch entered(1);
    std::latch may_return(1);
    rig.stream.call([&](RawStream /*raw*/) {
        entered.count_down();
        may_return.wait();
    });
    entered.wait();
    const Waiter closing([&] { return call(sluice_client_close, rig.client.handle(), patience_ns()); });
    CHECK(closing.is_waiting());
    may_return.count_down();
    CHECK(closing.outcome() == ok);
}

TEST_CASE("code that has a raw stream gets a named error where it would wait for itself", "[loans]") {
    const bool borrows = GENERATE(true, false);
    CAPTURE(borrows);
    const Rig rig;
    const Stream small = rig.device.stream({.capacity = 2});
    Words memory(1024);
    auto pinned = rig.device.pin(std::span(memory));
    std::vector<Outcome> outcomes;
    const auto try_to_wait = [&](RawStream /*raw*/) {
        const Ticket later = small.mark();
        outcomes = {attempt([&] { later.wait(); }),
                    attempt([&] { small.synchronize(); }),
                    attempt([&] { small.mark(); }),
                    attempt([&] { std::ignore = small.borrow(1s); }),
                    attempt([&] { std::ignore = wait_any(std::array{later}); }),
                    attempt([&] { std::ignore = pinned.unregister(forever); })};
    };
    if (borrows) {
        try_to_wait(small.borrow().raw());
    } else {
        finish(small.call(try_to_wait));
    }
    REQUIRE(outcomes.size() == 6);
    for (const Outcome& each : outcomes) CHECK(each == named(SLUICE_WOULD_BLOCK));
    CHECK(pinned.unregister(patience()));
    CHECK(rig.runs(small));
}

TEST_CASE("a function may close its own client", "[loans]") {
    const Rig rig;
    std::promise<Outcome> closed;
    rig.stream.call([&](RawStream /*raw*/) {
        closed.set_value(call(sluice_client_close, rig.client.handle(), SLUICE_FOREVER));
    });
    CHECK(closed.get_future().get() == ok);
}

TEST_CASE("borrowing waits for the backlog to be issued, not for the GPU or for other streams",
          "[loans][brief]") {
    const Rig rig;
    const Outsider outsider;
    const Stream parked = rig.device.stream();
    Sequence sequence(rig);
    const Gate gate(rig, rig.stream);
    parked.wait_for(sequence.step(rig.stream));

    Loan loan = rig.stream.borrow(patience());
    outsider.step(loan.raw(), sequence.address(), 77);
    sequence.expect(77);
    const Ticket borrowed = loan.give_back();
    CHECK(is_pending(borrowed));
    CHECK(gate.is_holding());
    gate.open();
    CHECK(outcome(borrowed) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("borrowing holds back later commands, and restores the thread's context", "[loans][brief]") {
    const Rig rig(0);
    const Stream bystander = rig.device.stream();
    const Outsider own(0);
    const Outsider other(1);
    Sequence sequence(rig);
    Ticket later;
    {
        const Loan loan = rig.stream.borrow();
        CHECK(current_context() == own.context);
        on_new_thread([&] {
            later = rig.stream.launch(rig.module.kernel("step"), one_thread, sequence.address(), 2U);
            throw_unless(rig.runs(bystander), "another stream did not run");
        });
        CHECK(is_pending(later));
        own.step(loan.raw(), sequence.address(), 1);
    }
    CHECK(current_context() == other.context);
    sequence.expect(1);
    sequence.expect(2);
    CHECK(outcome(later) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("borrowings in a row keep their order, and share their signals", "[loans]") {
    const Rig rig;
    const Outsider outsider;
    Sequence sequence(rig);
    // The worker may take the stream back between any two.
    CHECK(eventually([&] {
        const tap::Count records("cuEventRecord");
        constexpr Word loans = 200;
        for (Word value = 0; value != loans; ++value) {
            outsider.step(rig.stream.borrow().raw(), sequence.address(), value);
            sequence.expect(value);
            if (value % 10 == 0) sequence.step(rig.stream);
        }
        const bool has_shared = records.total() < loans * 3 / 4;
        finish(rig.stream);
        return has_shared;
    }));
    CHECK(sequence.is_as_expected());
}

// The worker would take the stream back between the two, so it is paused, unless the borrower comes to need
// it.
Loan borrow_after(const Stream& stream, const std::function<void()>& first_borrowing) {
    WorkerPause pause;
    std::promise<void> over;
    [[maybe_unused]] const auto resuming = std::async(std::launch::async, [&, ended = over.get_future()] {
        ended.wait_for(100ms);
        pause.resume();
    });
    const std::shared_ptr<void> ending(nullptr, [&](void* /*nothing*/) { over.set_value(); });
    first_borrowing();
    return stream.borrow();
}

TEST_CASE("what waits for one borrowing does not wait for the next", "[loans][brief]") {
    const Rig rig;
    const Stream other = rig.device.stream();
    Buffer<Word> words = rig.words(1000);
    settle(rig);
    SECTION("its ticket") {
        Ticket ticket;
        const Loan loan = borrow_after(rig.stream, [&] { ticket = rig.stream.borrow().give_back(); });
        CHECK(eventually([&] { return ticket.ready(); }));
    }
    SECTION("a synchronize") {
        const std::uint64_t before = rig.stream.counters().issued;
        const Loan loan = borrow_after(rig.stream, [&] {
            const Loan first = rig.stream.borrow();
            CHECK_FALSE(rig.stream.synchronize(0s));
        });
        CHECK(rig.stream.counters().issued == before + 1);
    }
    SECTION("memory that was freed after it") {
        const Loan loan = borrow_after(rig.stream, [&] {
            std::ignore = rig.stream.borrow();
            rig.stream.free(std::move(words));
            words = rig.stream.allocate<Word>(1000);
        });
        const Ticket filled = other.fill(words, 1);
        CHECK(eventually([&] { return filled.ready(); }));
    }
}

TEST_CASE("a borrowing that times out leaves the stream as it was", "[loans][brief]") {
    const Rig rig;
    const Stream parked = rig.device.stream({.capacity = GENERATE(1U, 8U)});
    const Gate gate(rig, rig.stream);
    parked.wait_for(rig.stream.call([](RawStream /*raw*/) {}));
    WorkerPause pause;
    CHECK(attempt([&] { std::ignore = parked.borrow(2ms); }) == named(SLUICE_TIMEOUT, "borrow"));
    CHECK(current_context() == nullptr);
    pause.resume();
    gate.open();
    CHECK(rig.runs(parked));
    CHECK(outcome(parked.borrow(patience()).give_back()) == ok);
}

TEST_CASE("a borrower hears of a failure or a closing ahead of it", "[loans][brief]") {
    const Rig rig;
    const auto words = rig.words(1);
    WorkerPause pause;
    const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
    rig.stream.fill(words, 1);
    const Waiter borrowing([&] { return attempt([&] { std::ignore = rig.stream.borrow(patience()); }); });
    SECTION("a failure") {
        pause.resume();
        const Outcome heard = borrowing.outcome();
        CHECK((heard == named(SLUICE_CANCELLED, "fill") || heard == named(SLUICE_STREAM_FAILED, "fill")));
    }
    SECTION("a closing") {
        std::ignore = rig.client.close(0s);
        const Outcome heard = borrowing.outcome();
        CHECK((heard == named(SLUICE_CLOSED) || heard == named(SLUICE_INVALID_HANDLE)));
    }
}

TEST_CASE("one thread borrows several streams, and returns the latest first", "[loans]") {
    const Rig first(0);
    const Rig second(1);
    Loan outer = first.stream.borrow();
    CHECK(attempt([&] { std::ignore = second.stream.borrow(); }) == named(SLUICE_WOULD_BLOCK, "timeout"));
    Loan inner = second.stream.borrow(patience());
    CHECK(call(sluice_stream_return, first.stream.handle(), nullptr) ==
          named(SLUICE_INVALID_ARGUMENT, "last"));
    on_new_thread([&] {
        throw_unless(
            sluice_stream_return(second.stream.handle(), nullptr, nullptr) == SLUICE_INVALID_ARGUMENT,
            "another thread returned the stream");
    });
    const Ticket inner_work = inner.give_back();
    CHECK(outcome(outer.give_back()) == ok);
    CHECK(outcome(inner_work) == ok);
    CHECK(current_context() == nullptr);
}

TEST_CASE("a stream that is closed while borrowed can still be used and returned", "[loans]") {
    const Rig rig;
    const Outsider outsider;
    Sequence sequence(rig);
    Stream closing = rig.device.stream();
    Loan loan = closing.borrow();
    closing = {};
    outsider.step(loan.raw(), sequence.address(), 3);
    sequence.expect(3);
    CHECK(outcome(loan.give_back()) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a thread that ends without returning the stream fails it, and nothing hangs", "[loans]") {
    const Rig rig;
    on_new_thread([&] {
        RawStream raw = nullptr;
        throw_unless(sluice_stream_borrow(rig.stream.handle(), patience_ns(), &raw, nullptr) == SLUICE_OK,
                     "no loan");
    });
    CHECK(synchronize(rig.stream) == named(SLUICE_FUNCTION_FAILED, "thread ended"));
    rig.stream.clear();
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("a user's own graph is captured on a lent stream, and one left capturing is dropped",
          "[loans][brief]") {
    const Rig rig;
    const Outsider outsider;
    Sequence sequence(rig);
    const Gate gate(rig, rig.stream);
    const auto capture_step = [&](RawStream raw) {
        must(SLUICE_REAL(cuStreamBeginCapture, 10010)(raw, CU_STREAM_CAPTURE_MODE_GLOBAL));
        outsider.step(raw, sequence.address(), 5);
    };
    {
        const Loan loan = rig.stream.borrow();
        const tap::Count queries("cuStreamQuery");
        capture_step(loan.raw());
        REQUIRE(eventually([&] { return queries.total() >= 2; }));
        gate.open();
        CHECK(launch_captured(loan.raw()) == 1);
        sequence.expect(5);
    }
    CHECK(outcome(rig.stream.call(capture_step)) == named(SLUICE_FUNCTION_FAILED, "capturing"));
    rig.stream.clear();
    CHECK(outcome(sequence.step(rig.stream)) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("no real free runs while a stream is lent", "[loans]") {
    const Rig rig;
    settle(rig);
    std::ignore = rig.device.allocate<Byte>(megabyte);
    const tap::Count frees("cuMemFree");
    Loan loan = rig.stream.borrow();
    on_new_thread([&] { throw_unless(!rig.device.trim(20ms), "the device was taken for idle"); });
    CHECK(frees.total() == 0);
    finish(loan.give_back());
    CHECK(rig.device.trim(patience()));
    CHECK(frees.total() > 0);
}

TEST_CASE("a fault wakes a waiter behind a function that is still running", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const Stream faulting = rig.device.stream();
    std::latch entered(1);
    std::latch may_return(1);
    const Ticket called = rig.stream.call([&](RawStream /*raw*/) {
        entered.count_down();
        may_return.wait();
    });
    entered.wait();
    const Waiter borrowing([&] { return attempt([&] { std::ignore = rig.stream.borrow(); }); });
    faulting.launch(rig.module.kernel("stray_write"), one_thread);
    CHECK(outcome(called) == named(SLUICE_DEVICE_LOST));
    CHECK(borrowing.outcome() == named(SLUICE_DEVICE_LOST));
    may_return.count_down();
    CHECK(call(sluice_client_close, rig.client.handle(), patience_ns()) == ok);
}

TEST_CASE("a function's workspace is not memory that later commands have yet to use", "[loans][brief]") {
    const Rig rig;
    auto words = rig.words(100, 7);
    Words received(words.size());
    Buffer<Word> workspace;
    const Word* const freed = words.data();
    submit_together([&] {
        rig.stream.call([&](RawStream /*raw*/) { workspace = rig.stream.allocate<Word>(100); });
        rig.stream.download(received, words);
        rig.stream.free(std::move(words));
    });
    finish(rig.stream);
    CHECK(workspace.data() != freed);
}

TEST_CASE("what a function holds is destroyed where that can wait for its stream", "[loans][brief]") {
    const Rig rig;
    const auto words = rig.words(1024, 7);
    Words memory(words.size());
    auto pinned = rig.device.pin(std::span(memory));
    const sluice_buffer handle = pinned.handle();
    const Gate gate(rig, rig.stream);
    rig.stream.copy(pinned, words);
    const Ticket called = rig.stream.call([held = std::move(pinned)](RawStream /*raw*/) {});
    std::ignore = rig.stream.borrow();
    gate.open();
    finish(called);
    CHECK(eventually(
        [&] { return attempt([&] { BufferView<Word>{handle}; }).status == SLUICE_INVALID_HANDLE; }));
    CHECK(memory == Words(words.size(), 7));
}

TEST_CASE("a stream that is lent again and again lets a real free through", "[loans]") {
    const Rig rig;
    std::ignore = rig.device.allocate<Byte>(megabyte);
    std::atomic<bool> is_done = false;
    // Each function queues its successor before it returns.
    std::function<void(RawStream)> relay = [&](RawStream /*raw*/) {
        if (!is_done) rig.stream.call(std::ref(relay));
    };
    rig.stream.call(std::ref(relay));
    CHECK(rig.device.trim(patience()));
    is_done = true;
    for (int round = 0; round != 2; ++round) finish(rig.stream);
}

TEST_CASE("a function with no clean-up does not need the callback thread", "[loans]") {
    const Rig rig;
    const Rig other;
    std::latch entered(1);
    std::latch may_return(1);
    other.stream.mark().then([&](const auto&...) {
        entered.count_down();
        may_return.wait();
    });
    entered.wait();
    const sluice_function nothing = [](void* /*user*/, RawStream /*raw*/, sluice_error* /*error*/) {
        return 0;
    };
    for (int count = 0; count != 500; ++count)
        CHECK(call(sluice_stream_call, rig.stream.handle(), nothing, nullptr, nullptr, nullptr) == ok);
    CHECK(call(sluice_client_close, rig.client.handle(), patience_ns()) == ok);
    may_return.count_down();
    CHECK(call(sluice_client_close, other.client.handle(), patience_ns()) == ok);
}

TEST_CASE("a series of functions pauses while a real free is awaited", "[loans]") {
    const Rig rig;
    const Stream held = rig.device.stream();
    settle(rig);
    std::ignore = rig.device.allocate<Byte>(megabyte);
    std::atomic<bool> is_done = false;
    std::atomic<std::uint64_t> calls = 0;
    std::function<void(RawStream)> relay = [&](RawStream /*raw*/) {
        ++calls;
        // Time for the device to keep up, so that the stream never stops for want of credits.
        std::this_thread::sleep_for(20us);
        if (!is_done) rig.stream.call(std::ref(relay));
    };
    for (int count = 0; count != 4; ++count) rig.stream.call(std::ref(relay));
    const Gate gate(rig, held);
    const Waiter trimming(
        [&] { return attempt([&] { throw_unless(rig.device.trim(patience()), "no trim"); }); });
    CHECK(eventually([&] {
        const std::uint64_t before = calls;
        std::this_thread::sleep_for(30ms);
        return calls == before;
    }));
    gate.open();
    CHECK(trimming.outcome() == ok);
    is_done = true;
    for (int round = 0; round != 2; ++round) finish(rig.stream);
}

TEST_CASE("many functions' work behind a long kernel does not block the worker", "[loans]") {
    const Rig rig;
    const Outsider outsider;
    const Stream bystander = rig.device.stream();
    Sequence sequence(rig);
    std::atomic<int> calls = 0;
    const Gate gate(rig, rig.stream);
    for (int count = 0; count != 14; ++count) {
        rig.stream.call([&](RawStream raw) {
            for (Word value = 0; value != 98; ++value) outsider.step(raw, sequence.address(), value);
            ++calls;
        });
        for (Word value = 0; value != 98; ++value) sequence.expect(value);
    }
    REQUIRE(eventually([&] { return calls >= 1; }));
    for (int round = 0; round != 30; ++round) REQUIRE(rig.runs(bystander));
    CHECK(calls <= 4);
    gate.open();
    finish(rig.stream);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("borrowing with no timeout takes an idle stream, and misses cost no ticket its outcome",
          "[loans]") {
    const Rig rig;
    const Ticket old = rig.stream.mark();
    finish(old);
    CHECK(eventually([&] { return attempt([&] { std::ignore = rig.stream.borrow(0s); }) == ok; }));
    std::latch may_return(1);
    rig.stream.call([&](RawStream /*raw*/) { may_return.wait(); });
    int misses = 0;
    for (int count = 0; count != 300; ++count)
        misses += attempt([&] { std::ignore = rig.stream.borrow(0s); }) == named(SLUICE_TIMEOUT);
    may_return.count_down();
    CHECK(misses == 300);
    CHECK(rig.runs(rig.stream));
    CHECK(outcome(old) == ok);
}

}  // namespace
}  // namespace sluice::test
