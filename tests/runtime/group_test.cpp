// Commands that are submitted whole.

#include "catch.hpp"
#include "support/heap.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

// Uploads argument 0, stirs in argument 1 twice, and downloads to argument 2.
Group frame_of(const Rig& rig, const BufferView<Word>& words) {
    Group group = rig.client.group();
    group.copy(words, Parameter{0});
    for (int count = 0; count != 2; ++count)
        group.launch(rig.module.kernel("stir"), some_threads, words, static_cast<Word>(words.size()),
                     Parameter{1});
    group.copy(Parameter{2}, words);
    return group;
}

TEST_CASE("a kept group is submitted again with new arguments", "[groups][brief]") {
    const std::size_t count = GENERATE(std::size_t{100}, std::size_t{200'000});
    const Rig rig;
    const auto words = rig.words(count);
    const Group frame = frame_of(rig, words);
    std::vector<Words> outputs(6, Words(count));
    Ticket last;
    for (Word index = 0; index != outputs.size(); ++index) {
        Words input = noise_words(count, index + 1);
        last = rig.stream.submit(frame, input, index, outputs[index]);
        std::fill(input.begin(), input.end(), 0);
    }
    REQUIRE(outcome(last) == ok);
    for (Word index = 0; index != outputs.size(); ++index)
        CHECK(differences(outputs[index], stirred(stirred(noise_words(count, index + 1), index), index)) ==
              0);
}

TEST_CASE("a group that comes after a pause has the same results and errors", "[groups]") {
    // The worker is then spinning, and drafts for the caller what it can.
    const Setting wake("wake", "latency", "balanced");
    const Rig rig;
    const auto words = rig.words(100);
    const auto pinned = rig.device.allocate_pinned<Word>(words.size());
    const Group frame = frame_of(rig, words);
    const auto submit = [&](const auto&... arguments) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        return rig.stream.submit(frame, arguments...);
    };
    for (Word index = 0; index != 20; ++index) {
        const Words input = noise_words(words.size(), index + 1);
        const Words expected = stirred(stirred(input, index), index);
        Words output(words.size());
        std::ranges::copy(input, pinned.host().begin());
        REQUIRE(outcome(submit(pinned, index, output)) == ok);
        CHECK(output == expected);
        REQUIRE(outcome(submit(input, index, pinned)) == ok);
        CHECK(std::ranges::equal(pinned.host(), expected));
        CHECK_THROWS_WITH(submit(pinned, index, pinned.subview(0, 1)), Catch::Contains("command 3"));
    }
}

TEST_CASE("a group takes every kind of command and operand", "[groups]") {
    const Rig rig;
    const Stream other = rig.device.stream();
    const auto first = rig.words(8);
    const auto second = rig.words(8);
    const auto counter = rig.words(2);
    const auto pinned = rig.device.allocate_pinned<Word>(4);
    Words counted(8);
    std::uint64_t items = 0;
    Word value = 3;
    Group group = rig.client.group();
    group.wait_for(Parameter{0})
        .fill(counter, value)
        .fill(Parameter{1}, Parameter{2})
        .launch(rig.module.kernel("combine"), some_threads, Parameter{1}, first, 8U)
        .copy<Word>(pinned, Parameter{1}, {.width = 2, .height = 2, .source = {.pitch = 4}})
        .download_counted<Word>(counted, second, counter, items);
    value = 0;

    const Gate gate(rig, other);
    const Ticket done = rig.stream.submit(group, other.fill(first, 1), second, Word{2});
    gate.open();
    REQUIRE(outcome(done) == ok);
    const Word mixed = mix(2, 1);
    CHECK(items == 3);
    CHECK(counted == Words{mixed, mixed, mixed, 0, 0, 0, 0, 0});
    CHECK(rig.read(pinned) == Words(4, mixed));
    CHECK(outcome(rig.stream.submit(rig.client.group())) == ok);
}

TEST_CASE("no other thread's command comes between a group's", "[groups][brief]") {
    constexpr std::size_t rounds = scaled(300, 60);
    const Rig rig;
    const Stream stream = rig.device.stream({.capacity = GENERATE(2U, 4096U)});
    const auto words = rig.words(16);
    const Group frame = frame_of(rig, words);
    std::vector<Words> outputs(3 * rounds, Words(16));
    on_threads(4, [&](std::size_t thread) {
        for (std::size_t round = 0; round != rounds; ++round) {
            const auto index = static_cast<Word>(thread * rounds + round);
            if (thread == 3) {
                stream.fill(words, 666);
            } else {
                stream.submit(frame, Words(16, index), index, outputs[index]);
            }
        }
    });
    finish(stream);
    std::size_t wrong = 0;
    for (Word index = 0; index != outputs.size(); ++index)
        wrong += outputs[index] != Words(16, mix(mix(index, index), index));
    CHECK(wrong == 0);
}

TEST_CASE("groups keep their order when a stalled worker's queue overflows", "[groups]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.capacity = 100'000});
    Sequence sequence(rig);
    Group group = rig.client.group();
    for (Word value = 0; value != 499; ++value)
        group.launch(rig.module.kernel("step"), one_thread, sequence.address(), value);
    submit_together([&] {
        for (int round = 0; round != 80; ++round) {
            stream.submit(group);
            for (Word value = 0; value != 499; ++value) sequence.expect(value);
        }
    });
    finish(stream);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a stream limits its unfinished groups, those on the GPU included, and counts refusals",
          "[groups][brief]") {
    const Rig rig;
    const Stream camera = rig.device.stream({.when_full = WhenFull::refuse, .group_limit = 3});
    Sequence sequence(rig);
    Group group = rig.client.group();
    for (int count = 0; count != 2; ++count)
        group.launch(rig.module.kernel("step"), one_thread, sequence.address(), Parameter{0});

    const Gate gate(rig, camera);
    std::vector<Ticket> accepted;
    for (Word frame = 0; frame != 10; ++frame) {
        if (const auto ticket = camera.try_submit(group, frame)) {
            accepted.push_back(*ticket);
            sequence.expect(frame);
            sequence.expect(frame);
        }
        REQUIRE(rig.runs(rig.stream));
    }
    CHECK(accepted.size() == 3);
    CHECK(camera.counters().refusals == 7);
    CHECK(attempt([&] { camera.submit(group, 0U); }) == named(SLUICE_FULL, "3 unfinished groups"));
    CHECK(attempt([&] { camera.mark(); }) == ok);

    gate.open();
    finish(accepted.front());
    CHECK(outcome(camera.submit(group, 50U)) == ok);
    sequence.expect(50);
    sequence.expect(50);
    CHECK(sequence.is_as_expected());
}

TEST_CASE("a stream that blocks at its limit of groups goes on when one has ended", "[groups][brief]") {
    const Rig rig;
    const Stream limited = rig.device.stream({.group_limit = 1});
    const Group empty = rig.client.group();
    const Gate gate(rig, limited);
    limited.submit(empty);
    const Waiter submitting([&] { return attempt([&] { limited.submit(empty); }); });
    CHECK(submitting.is_waiting());
    gate.open();
    CHECK(submitting.outcome() == ok);
}

TEST_CASE("a group with one bad command, or no room, is refused whole", "[groups]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.when_full = WhenFull::refuse});
    const auto words = rig.words(megabyte, 1);
    const Group frame = frame_of(rig, words);
    const Words input(words.size(), 2);
    Words output(words.size());
    Words too_small(10);

    CHECK(attempt([&] { stream.submit(frame, input, 1U, too_small); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "command 3"));
    CHECK(attempt([&] { stream.submit(frame, input, 1.0, output); }) ==
          named(SLUICE_INVALID_ARGUMENT, "command 1", "stir"));
    CHECK(attempt([&] { stream.submit(frame, input, 1U); }) == named(SLUICE_INVALID_ARGUMENT, "takes 3"));
    CHECK(attempt([&] { stream.submit(frame, input, Parameter{0}, output); }) ==
          named(SLUICE_INVALID_HANDLE));
    CHECK(attempt([&] { Rig().stream.submit(frame, input, 1U, output); }) ==
          named(SLUICE_INVALID_HANDLE, "another client"));
    CHECK(stream.counters().queued == 0);
    CHECK(eventually([&] { return stream.counters().staged_bytes == 0; }));

    const Gate gate(rig, stream);
    const auto other = rig.device.allocate<Word>(3 * megabyte / 2);
    stream.upload(other, Words(other.size()));
    CHECK(attempt([&] { stream.submit(frame, input, 1U, output); }) == named(SLUICE_FULL, "staging"));
    gate.open();
    finish(stream);
    CHECK(differences(rig.read(words), Words(words.size(), 1)) == 0);
}

TEST_CASE("an upload of what a group has yet to download is a named error", "[groups]") {
    const Rig rig;
    const auto words = rig.words(10);
    Words host(10);
    Group group = rig.client.group();
    group.copy(host, words);
    const Gate gate(rig, rig.stream);
    rig.stream.submit(group);
    CHECK(attempt([&] { rig.stream.upload(words, host); }) == named(SLUICE_OVERLAP));
    gate.open();
    finish(rig.stream);
    group.copy(words, host);
    CHECK(attempt([&] { rig.stream.submit(group); }) == named(SLUICE_OVERLAP, "earlier command"));
}

TEST_CASE("a group's ticket gives the failure of any of its commands", "[groups][brief]") {
    const Rig rig;
    const auto words = rig.words(4, 1);
    const Sequence sequence(rig);
    Words before(4);
    Words after(4);
    Group group = rig.client.group();
    group.copy(before, words).fill(words, 2).copy(after, words);
    group.launch(rig.module.kernel("step"), one_thread, sequence.address(), 1U);

    const tap::Failure failure("cuMemsetD32Async", CUDA_ERROR_INVALID_VALUE);
    Ticket failed;
    Ticket next;
    submit_together([&] {
        failed = rig.stream.submit(group);
        next = rig.stream.submit(group);
    });
    CHECK(outcome(failed) == named(SLUICE_DRIVER_ERROR, "fill"));
    CHECK(outcome(next) == named(SLUICE_CANCELLED, "behind"));
    CHECK(before == Words(4, 1));
    CHECK(after == Words(4, 0));
    CHECK(sequence.is_as_expected());
    rig.stream.clear();
    CHECK(outcome(rig.stream.submit(group)) == ok);
    CHECK(after == Words(4, 2));
}

TEST_CASE("cancelling a group cancels all that is left of it", "[groups][brief]") {
    const Rig rig;
    const auto words = rig.words(4, 1);
    Words output(4);
    Group group = rig.client.group();
    group.copy(output, words).fill(words, 2);

    SECTION("before it is issued") {
        WorkerPause pause;
        const Ticket ticket = rig.stream.submit(group);
        CHECK(ticket.cancel());
        pause.resume();
        CHECK(outcome(ticket) == named(SLUICE_CANCELLED));
        CHECK(rig.read(words) == Words(4, 1));
    }
    SECTION("when only its download is, alone or with the stream's other commands") {
        const Gate gate(rig, rig.stream);
        const Ticket ticket = rig.stream.submit(group);
        std::ignore = rig.stream.borrow();  // Returns once the group has been issued.
        if (GENERATE(true, false)) {
            CHECK(ticket.cancel());
        } else {
            rig.stream.cancel();
        }
        gate.open();
        CHECK(outcome(ticket) == named(SLUICE_CANCELLED));
    }
    CHECK(output == Words(4, 0));
    const Ticket again = rig.stream.submit(group);
    CHECK(outcome(again) == ok);
    CHECK_FALSE(again.cancel());
}

TEST_CASE("a group is checked afresh after its buffer or module has gone, and outlives nothing", "[groups]") {
    const Rig rig;
    auto words = rig.words(4);
    Group group = rig.client.group();
    group.fill(words, 5);
    const auto copy = rig.words(4);
    group.copy(copy, words);
    WorkerPause pause;
    const Ticket submitted = rig.stream.submit(group);
    words = {};
    CHECK(attempt([&] { rig.stream.submit(group); }) == named(SLUICE_INVALID_HANDLE, "command 0", "stale"));
    const sluice_group closed = group.handle();
    group = {};
    CHECK(call(sluice_group_submit, rig.stream.handle(), closed, nullptr, 0U, nullptr) ==
          named(SLUICE_INVALID_HANDLE, "group"));
    pause.resume();
    CHECK(outcome(submitted) == ok);
    CHECK(rig.read(copy) == Words(4, 5));
}

TEST_CASE("a group's size and operands are bounded", "[groups]") {
    const Rig rig;
    const auto words = rig.words(1);
    Group group = rig.client.group();
    CHECK(attempt([&] { group.fill(Parameter{65536}, 1U); }) == named(SLUICE_INVALID_ARGUMENT, "65536"));
    CHECK(attempt([&] { group.launch(Kernel(), one_thread); }) == named(SLUICE_INVALID_HANDLE, "kernel"));
    CHECK(call(sluice_group_wait_for, group.handle(), nullptr) == named(SLUICE_INVALID_ARGUMENT, "awaited"));
    for (Word count = 0; count != 512; ++count) group.fill(words, count);
    CHECK(attempt([&] { group.fill(words, 0); }) == named(SLUICE_FULL, "512"));
    finish(rig.stream.submit(group));
    CHECK(rig.read(words) == Words{511});
}

TEST_CASE("once warm, submitting a group needs no driver call and no heap", "[groups]") {
    const Rig rig;
    const auto words = rig.words(64);
    const Group frame = frame_of(rig, words);
    const Words input(64);
    Words output(64);
    for (int count = 0; count != 40; ++count) finish(rig.stream.submit(frame, input, 1U, output));
    const tap::Count driver_calls;
    const std::uint64_t before = allocations_by_this_thread();
    for (int count = 0; count != 8; ++count) rig.stream.submit(frame, input, 1U, output);
    const std::uint64_t allocations = allocations_by_this_thread() - before;
    CHECK(allocations == 0);
    CHECK(driver_calls.by_this_thread() == 0);
    finish(rig.stream);
}

TEST_CASE("a pointer or a number is not taken for host memory to copy", "[groups]") {
    const Rig rig;
    const auto words = rig.words(2, 7);
    Group group = rig.client.group();
    group.copy(Parameter{0}, words);
    Words received(2);
    Word* const pointer = received.data();
    CHECK(attempt([&] { rig.stream.submit(group, pointer); }) == named(SLUICE_INVALID_ARGUMENT, "span"));
    CHECK(attempt([&] { rig.stream.submit(group, std::uint64_t{0}); }) ==
          named(SLUICE_INVALID_ARGUMENT, "span"));
    finish(rig.stream.submit(group, std::span(pointer, 2)));
    CHECK(received == Words(2, 7));
}

TEST_CASE("a group is submitted, and a stream borrowed, while their thread ends", "[groups]") {
    struct LastFrame {
        ~LastFrame() { flush(); }
        std::function<void()> flush;
    };
    const Rig rig;
    const auto words = rig.words(16);
    const Group frame = frame_of(rig, words);
    Words output(16);
    const auto submit = [&](Word value) {
        std::ignore = rig.stream.borrow();
        rig.stream.submit(frame, Words(16), value, output);
    };
    on_new_thread([&] {
        thread_local const LastFrame last{[&] { submit(2); }};
        submit(1);
    });
    finish(rig.stream);
    CHECK(output == Words(16, mix(mix(0, 2), 2)));
}

}  // namespace
}  // namespace sluice::test
