// Tickets and other code's events.

#include "catch.hpp"
#include "support/outsider.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a wait for an event binds at the call, though the event is recorded again", "[events][brief]") {
    const Rig rig(GENERATE(0, 1));
    Outsider outsider;
    CUevent event = outsider.event();
    const Flag first_frame;
    const Flag second_frame;

    WorkerPause pause(rig.device.index());
    outsider.hold(outsider.stream, first_frame);
    outsider.record(event);
    const Ticket before = rig.stream.mark();
    const Ticket first = rig.stream.wait_for(event);
    outsider.hold(outsider.stream, second_frame);
    outsider.record(event);
    const Ticket second = rig.stream.wait_for(event);
    pause.resume();

    CHECK(outcome(before) == ok);
    CHECK(is_pending(first));
    first_frame.store(1);
    CHECK(outcome(first) == ok);
    CHECK(is_pending(second));
    second_frame.store(1);
    CHECK(outcome(second) == ok);
}

TEST_CASE("a stream is ordered after and before another's, and the caller waits for neither",
          "[events][brief]") {
    const Rig rig;
    const Outsider outsider;
    Sequence sequence(rig);
    const Flag open;
    outsider.hold(outsider.stream, open);
    Ticket last;
    for (Word round = 0; round != 6; ++round) {
        outsider.step(outsider.stream, sequence.address(), 100 + round);
        sequence.expect(100 + round);
        rig.stream.order_after(outsider.stream, patience());
        last = sequence.step(rig.stream);
        rig.stream.order_before(outsider.stream, patience());
    }
    CHECK(is_pending(last));
    open.store(1);
    outsider.synchronize();
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a stream is not ordered with one that is capturing, and neither suffers", "[events]") {
    const Rig rig;
    const Outsider outsider;
    const Flag state;
    must(SLUICE_REAL(cuStreamBeginCapture, 10010)(outsider.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    outsider.step(outsider.stream, state.address(), 1);
    CHECK(attempt([&] { rig.stream.order_after(outsider.stream); }) ==
          named(SLUICE_WOULD_BLOCK, "capturing"));
    CHECK(attempt([&] { rig.stream.order_before(outsider.stream); }) ==
          named(SLUICE_WOULD_BLOCK, "capturing"));
    CHECK(launch_captured(outsider.stream) == 1);
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("an event that has happened, or was never recorded, holds nothing up later", "[events]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    const Flag open;
    WorkerPause pause;
    const Ticket wait = rig.stream.wait_for(event);
    outsider.hold(outsider.stream, open);
    outsider.record(event);
    pause.resume();
    CHECK(outcome(wait) == ok);
    open.store(1);
}

TEST_CASE("an event stands for a ticket only once outside code can wait for it", "[events][brief]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    Sequence sequence(rig);
    const Gate gate(rig, rig.stream);

    WorkerPause pause;
    sequence.step(rig.stream);
    const Ticket mark = rig.stream.mark();
    const Waiter recording([&] { return attempt([&] { mark.record_event(event); }); });
    CHECK(recording.is_waiting());
    pause.resume();
    REQUIRE(recording.outcome() == ok);
    CHECK_FALSE(has_happened(event));
    CHECK(gate.is_holding());

    outsider.wait_for(event);
    outsider.step(outsider.stream, sequence.address(), 99);
    sequence.expect(99);
    gate.open();
    outsider.synchronize();
    CHECK(sequence.is_as_expected());
}

TEST_CASE("one event reused both ways every frame mixes no frames", "[events][brief]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    Sequence sequence(rig);
    for (Word frame = 0; frame != 300; ++frame) {
        const Ticket step = sequence.step(rig.stream);
        (frame % 5 == 0 ? step : rig.stream.mark()).record_event(event);
        outsider.wait_for(event);
        outsider.step(outsider.stream, sequence.address(), frame);
        sequence.expect(frame);
        outsider.record(event);
        rig.stream.wait_for(event);
    }
    finish(rig.stream);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("an event for an earlier ticket does not wait for a later one's", "[events]") {
    const Rig rig;
    Outsider outsider;
    CUevent early = outsider.event();
    CUevent late = outsider.event();
    const Ticket first = rig.stream.mark();
    const Gate gate(rig, rig.stream);
    rig.stream.mark().record_event(late);
    first.record_event(early);
    CHECK(eventually([&] { return has_happened(early); }));
    CHECK_FALSE(has_happened(late));
}

TEST_CASE("an event is left alone when its ticket fails or the time runs out", "[events][brief]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    const auto words = rig.words(1);
    const Flag open;
    outsider.hold(outsider.stream, open);
    outsider.record(event);

    SECTION("a failure") {
        const Ticket failed = fail_a_fill(rig.stream, words);
        CHECK(attempt([&] { failed.record_event(event); }) == named(SLUICE_DRIVER_ERROR, "fill"));
        finish(rig.stream.clear());
    }
    SECTION("a failure that comes during the call") {
        WorkerPause pause;
        const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
        const Ticket failing = rig.stream.fill(words, 1);
        const Waiter recording([&] { return attempt([&] { failing.record_event(event); }); });
        pause.resume();
        CHECK(recording.outcome() == named(SLUICE_DRIVER_ERROR, "fill"));
        finish(rig.stream.clear());
    }
    SECTION("a timeout") {
        WorkerPause pause;
        CHECK_FALSE(rig.stream.mark().record_event(event, std::chrono::milliseconds(1)));
        pause.resume();
    }
    CHECK(rig.runs(rig.stream));
    CHECK_FALSE(has_happened(event));
    open.store(1);
    rig.stream.mark().record_event(event);
    CHECK(eventually([&] { return has_happened(event); }));
}

TEST_CASE("a stream holds a bounded number of waits for events", "[events]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    const Stream refusing = rig.device.stream({.when_full = WhenFull::refuse});
    const Flag open;
    outsider.hold(outsider.stream, open);
    outsider.record(event);
    for (int count = 0; count != 32; ++count) refusing.wait_for(event);
    CHECK(attempt([&] { refusing.wait_for(event); }) == named(SLUICE_FULL, "32", "events"));
    open.store(1);
    finish(refusing);
    CHECK(outcome(refusing.wait_for(event)) == ok);
}

TEST_CASE("a bad event or ticket is a named error", "[events]") {
    const Rig rig;
    Outsider outsider(1);
    const Ticket mark = rig.stream.mark();
    CHECK(attempt([&] { rig.stream.wait_for(nullptr); }) == named(SLUICE_INVALID_ARGUMENT, "event"));
    CHECK(attempt([&] { mark.record_event(nullptr); }) == named(SLUICE_INVALID_ARGUMENT, "event"));
    CHECK(attempt([&] { Ticket().record_event(outsider.event()); }) == named(SLUICE_INVALID_HANDLE));
    if (!on_gpu())
        CHECK(attempt([&] { mark.record_event(outsider.event()); }) ==
              named(SLUICE_DRIVER_ERROR, "ticket's device"));
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("a closed stream's ticket still becomes an event", "[events]") {
    const Rig rig;
    Outsider outsider;
    CUevent event = outsider.event();
    Gate gate(rig);
    Ticket mark;
    {
        const Stream closing = rig.device.stream();
        gate.add_to(closing);
        mark = closing.mark();
    }
    mark.record_event(event);
    CHECK_FALSE(has_happened(event));
    gate.open();
    CHECK(eventually([&] { return has_happened(event); }));
}

TEST_CASE("memory freed behind a cancelled wait for an event is not reused while outside work needs it",
          "[events][brief]") {
    const Rig rig;
    Outsider outsider;
    const Stream bystander = rig.device.stream();
    CUevent event = outsider.event();
    auto word = rig.words(1);
    const Flag open;
    outsider.hold(outsider.stream, open);
    outsider.step(outsider.stream, word.data(), 666);
    outsider.record(event);

    WorkerPause pause;
    const Ticket wait = rig.stream.wait_for(event);
    rig.stream.free(std::move(word));
    REQUIRE(wait.cancel());
    const auto successor = rig.stream.allocate<Word>(1);
    const Ticket filled = rig.stream.fill(successor, 7);
    pause.resume();
    CHECK(rig.runs(bystander));
    CHECK(is_pending(filled));
    open.store(1);
    outsider.synchronize();
    CHECK(outcome(wait) == named(SLUICE_CANCELLED));
    CHECK(rig.read(successor) == Words{7});
}

TEST_CASE("an event that the driver would not put behind its ticket is reported", "[events]") {
    const Rig rig;
    Outsider outsider;
    const Gate gate(rig, rig.stream);
    const tap::Failure failure("cuStreamWaitEvent", CUDA_ERROR_INVALID_VALUE);
    CHECK(attempt([&] { rig.stream.mark().record_event(outsider.event()); }) ==
          named(SLUICE_DRIVER_ERROR, "wait"));
}

}  // namespace
}  // namespace sluice::test
