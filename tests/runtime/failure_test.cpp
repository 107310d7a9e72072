// Errors have an owner, and outcomes outlive a clear or a close.

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

TEST_CASE("only the stream that made a mistake hears of it, with the command named", "[failure][brief]") {
    const Rig rig;
    const Stream careless = rig.device.stream({.batching = Batching::off});
    const auto words = rig.words(16);
    Sequence own(rig);
    Sequence others(rig);

    WorkerPause pause;
    const tap::Failure failure("cuLaunchKernel", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 2);
    const Ticket earlier = own.step(careless);
    const Ticket mistake = rig.stir(careless, words, 1);
    const Ticket follower = own.doomed_step(careless);
    const Ticket bystander = rig.stream.fill(words, 3);
    pause.resume();

    CHECK(outcome(mistake) == named(SLUICE_DRIVER_ERROR, "stir", "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"));
    CHECK(outcome(earlier) == ok);
    CHECK(outcome(follower) == named(SLUICE_CANCELLED, "stir"));
    CHECK(synchronize(careless) == named(SLUICE_DRIVER_ERROR, "stir"));
    CHECK(attempt([&] { own.doomed_step(careless); }) == named(SLUICE_STREAM_FAILED, "stir"));
    CHECK(own.is_as_expected());

    CHECK(outcome(bystander) == ok);
    CHECK(outcome(others.steps(rig.stream, 10)) == ok);
    CHECK(others.is_as_expected());
    CHECK(call(sluice_device_check_health, rig.client.handle(), 0) == ok);
}

TEST_CASE("later success does not rewrite a failure or what it cancelled", "[failure][brief]") {
    const Rig rig;
    const auto words = rig.words(16);
    Sequence sequence(rig);
    const Ticket earlier = sequence.steps(rig.stream, 4);
    std::vector<Ticket> followers(4);
    Ticket later;

    const bool clear_in_advance = GENERATE(false, true);
    const auto clear_and_go_on = [&] {
        rig.stream.clear();
        later = sequence.steps(rig.stream, 4);
    };
    const Ticket failed = fail_a_fill(rig.stream, words, [&] {
        for (Ticket& follower : followers) follower = sequence.doomed_step(rig.stream);
        if (clear_in_advance) clear_and_go_on();
    });
    if (!clear_in_advance) clear_and_go_on();

    CHECK(outcome(later) == ok);
    CHECK(synchronize(rig.stream) == ok);
    CHECK(sequence.is_as_expected());
    for (const bool closed : {false, true}) {
        if (closed) REQUIRE(call(sluice_stream_close, rig.stream.handle()) == ok);
        CHECK(outcome(earlier) == ok);
        CHECK(outcome(failed) == named(SLUICE_DRIVER_ERROR, "fill"));
        for (const Ticket follower : followers) CHECK(outcome(follower) == named(SLUICE_CANCELLED, "fill"));
        CHECK(outcome(later) == ok);
    }
}

TEST_CASE("a failure is reported only once earlier work is done", "[failure][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream();
    const auto words = rig.words(16);
    const Gate gate(rig, stream);
    Ticket follower;
    const Ticket failed = fail_a_fill(stream, words, [&] { follower = stream.mark(); });

    CHECK(rig.runs(rig.stream));
    CHECK(is_pending(failed));
    CHECK(is_pending(follower));
    gate.open();
    CHECK(outcome(failed) == named(SLUICE_DRIVER_ERROR));
    CHECK(outcome(follower) == named(SLUICE_CANCELLED));
    CHECK(outcome(gate.ticket()) == ok);
}

TEST_CASE("clearing a stream that has not failed changes nothing", "[failure]") {
    const Rig rig;
    Sequence sequence(rig);
    sequence.step(rig.stream);
    CHECK(outcome(rig.stream.clear()) == ok);
    CHECK(outcome(sequence.step(rig.stream)) == ok);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("frees are never cancelled or refused by a failure", "[failure][brief]") {
    const Rig rig;
    auto words = rig.words(1000);
    auto queued_behind = rig.words(1000);
    auto waiting_for_cancelled = rig.words(1000);
    const Ticket failed = fail_a_fill(rig.stream, words, [&] {
        rig.stir(rig.stream, waiting_for_cancelled, 1);
        rig.stream.free(std::move(queued_behind));
        waiting_for_cancelled = {};
    });
    REQUIRE(outcome(failed) == named(SLUICE_DRIVER_ERROR));

    CHECK(call(sluice_free_on, rig.stream.handle(), words.release()) == ok);
    CHECK(eventually([&] { return rig.device.counters().pool_used == 0; }));
}

TEST_CASE("copies behind a failure write nothing and give their staging back", "[failure][brief]") {
    const Rig rig;
    const auto words = rig.words(megabyte / 2, 7);
    const Words source(words.size(), 1);
    Words destination(words.size(), 2);
    Ticket download;
    Result<Word> result;
    fail_a_fill(rig.stream, words, [&] {
        rig.stream.upload(words, source);
        download = rig.stream.download(destination, words);
        result = rig.stream.download(words);
    });

    CHECK(outcome(download) == named(SLUICE_CANCELLED));
    CHECK(attempt([&] { result.fetch(destination); }) == named(SLUICE_CANCELLED, "fill"));
    CHECK(eventually([&] { return rig.device.counters().staged_bytes == 0; }));
    rig.stream.clear();
    CHECK(differences(rig.read(words), Words(words.size(), 7)) == 0);
    CHECK(differences(destination, Words(words.size(), 2)) == 0);
}

TEST_CASE("a staged copy that fails part-way fails its ticket and frees its staging", "[failure][brief]") {
    const Rig rig;
    Bytes host = noise(26 * megabyte);
    const auto buffer = rig.device.allocate<Byte>(host.size());

    SECTION("upload") {
        const tap::Failure failure("cuMemcpyHtoDAsync", CUDA_ERROR_INVALID_VALUE, 2);
        // The call may or may not learn of the failure before it has fed in the last chunk.
        std::ignore = attempt([&] { rig.stream.upload(buffer, host); });
        CHECK(synchronize(rig.stream) == named(SLUICE_DRIVER_ERROR, "upload"));
    }
    SECTION("download") {
        const tap::Failure failure("cuMemcpyDtoHAsync", CUDA_ERROR_INVALID_VALUE, 2);
        CHECK(outcome(rig.stream.download(host, buffer)) == named(SLUICE_DRIVER_ERROR, "download"));
    }
    CHECK(eventually([&] { return rig.device.counters().staged_bytes == 0; }));
    rig.stream.clear();
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("an outcome that has left the history is expired, never a success", "[failure]") {
    const Rig rig;
    const auto words = rig.words(1);
    const auto fail_and_clear = [&](const Stream& stream) {
        const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
        const Ticket failed = stream.fill(words, 1);
        finish(stream.clear());
        return failed;
    };

    SECTION("after many later failures") {
        std::vector<Ticket> failures(300);
        for (Ticket& failure : failures) failure = fail_and_clear(rig.stream);
        CHECK(outcome(failures.front()) == named(SLUICE_EXPIRED));
        CHECK(outcome(failures[200]) == named(SLUICE_DRIVER_ERROR, "fill"));
        const auto is_success = [](Ticket ticket) { return ticket.status() == SLUICE_OK; };
        CHECK(std::none_of(failures.begin(), failures.end(), is_success));
    }
    SECTION("after many later streams have closed") {
        const Ticket failed = fail_and_clear(rig.device.stream());
        const auto open_and_close = [&](int streams) {
            for (int i = 0; i != streams; ++i) finish(rig.device.stream().mark());
        };
        open_and_close(100);
        CHECK(outcome(failed) == named(SLUICE_DRIVER_ERROR, "fill"));
        open_and_close(1000);
        CHECK(eventually([&] { return outcome(failed) == named(SLUICE_EXPIRED); }));
    }
}

TEST_CASE("a fault wakes every waiter, loses the device and names the suspects", "[process]") {
    if (!is_child()) {
        check_child({{"SLUICE_BATCHING", "off"}, {"SLUICE_COMPLETION", "events"}});
        check_child({{"SLUICE_BATCHING", "force"}, {"SLUICE_COMPLETION", "word"}});
        return;
    }
    const Expectation lost = named(SLUICE_DEVICE_LOST, "stray_write");
    const Rig rig;
    const Rig neighbour;
    const Stream cramped = rig.device.stream({.capacity = 2});
    const auto words = rig.words(1000);
    Words destination(words.size(), 1);
    Sequence sequence(rig);
    const Ticket finished = sequence.step(rig.stream);
    finish(finished);

    const Gate gate(rig, rig.stream);
    rig.stream.launch(rig.module.kernel("stray_write"), one_thread);
    const Ticket last = sequence.steps(rig.stream, 1000);
    const Ticket download = rig.stream.download(destination, words);
    const Ticket dependent = neighbour.stream.wait_for(last);
    std::promise<Outcome> called;
    last.then([&](sluice_status status, std::string_view message) {
        called.set_value({status, std::string(message)});
    });
    cramped.wait_for(last);
    cramped.mark();
    const std::array waiters{Waiter([&] { return outcome(last); }), Waiter([&] { return outcome(download); }),
                             Waiter([&] { return outcome(dependent); }),
                             Waiter([&] { return synchronize(rig.stream); }),
                             Waiter([&] { return attempt([&] { cramped.mark(); }); })};
    gate.open();

    for (const Waiter& waiter : waiters) CHECK(waiter.outcome() == lost);
    CHECK(called.get_future().get() == lost);
    CHECK(attempt([&] { rig.device.check_health(); }) == lost);
    CHECK(attempt([&] { neighbour.device.check_health(); }) == lost);
    CHECK(attempt([&] { sequence.step(rig.stream); }) == lost);
    CHECK(attempt([&] { finish(rig.stream.clear()); }) == lost);
    CHECK(attempt([&] { std::ignore = rig.device.stream(); }) == lost);
    CHECK(attempt([&] { std::ignore = rig.device.allocate<Byte>(64 * megabyte); }) == lost);
    CHECK(outcome(finished) == ok);
    CHECK(destination == Words(words.size(), 1));
    CHECK(call(sluice_client_close, rig.client.handle(), patience_ns()) == ok);
}

TEST_CASE("a fault is noticed while commands that need no driver call keep arriving", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    const Stream other = rig.device.stream({.capacity = 1'000'000});
    const Gate gate(rig, rig.stream);
    const Ticket last = rig.stream.launch(rig.module.kernel("stray_write"), one_thread);
    // The wait parks its stream, so the worker only files what arrives there.
    other.wait_for(last);
    REQUIRE(eventually([&] { return rig.stream.counters().direct == 2; }));
    gate.open();
    CHECK(eventually([&] {
        std::ignore = attempt([&] { other.mark(); });
        return !is_pending(last);
    }));
    CHECK(outcome(last) == named(SLUICE_DEVICE_LOST, "stray_write"));
}

}  // namespace
}  // namespace sluice::test
