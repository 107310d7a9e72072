// Many independent launches in one call.

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

TEST_CASE("each of many launches runs once, after earlier commands and before later ones", "[many][brief]") {
    const std::size_t count = GENERATE(std::size_t{0}, std::size_t{1}, std::size_t{9}, scaled(20'000, 3000));
    CAPTURE(count);
    const Rig rig;
    const auto words = rig.words(count + 1);
    Words values = noise_words(count);
    Words expected(words.size(), mix(3, 4));
    for (std::size_t index = 0; index != count; ++index)
        expected[index] = mix(mix(mix(3, values[index]), 8), 4);

    const Gate gate(rig, rig.stream);
    rig.stream.fill(words, 3);
    rig.stream.launch_many(rig.module.kernel("step"), count, one_thread, each(words, 1), each(values));
    std::fill(values.begin(), values.end(), 0);
    rig.stream.launch_many(rig.module.kernel("step"), count, one_thread, each(words, 1), 8U);
    rig.stir(rig.stream, words, 4);
    gate.open();
    CHECK(differences(rig.read(words), expected) == 0);
}

TEST_CASE("many launches are batched, and counted on their stream", "[many]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const auto counter = rig.words(1);
    finish(stream.launch_many(rig.module.kernel("count_up"), 2048, one_thread, counter));
    CHECK(rig.read(counter) == Words{2048});
    CHECK(stream.counters().batched == 2048);
}

TEST_CASE("many launches run side by side", "[many]") {
    const Rig rig;
    const std::array<Flag, 2> states;
    // Each is opened by the other's start.
    const std::array<Word*, 2> own{states[0].address(), states[1].address()};
    const std::array<Word*, 2> others{own[1], own[0]};
    finish(rig.stream.launch_many(rig.module.kernel("gate"), 2, one_thread, each(others), each(own),
                                  patience_ns()));
    for (const Flag& state : states) CHECK(state.load() == gate_passed);
}

TEST_CASE("each of many launches may have its own shape, and large arguments", "[many]") {
    const Rig rig;
    const auto words = rig.words(300);
    std::vector<Shape> shapes;
    std::vector<Payload<4097>> payloads(words.size());
    Words expected;
    for (Word index = 0; index != words.size(); ++index) {
        shapes.push_back({{1 + index % 3, 2}, 1 + index % 5});
        Word state = 0;
        for (const Word extent : {1 + index % 3, 2U, 1U, 1 + index % 5, 1U, 1U}) state = mix(state, extent);
        const Bytes bytes = noise(sizeof payloads[index], index + 1);
        std::memcpy(&payloads[index], bytes.data(), bytes.size());
        expected.push_back(mix_bytes(state, bytes.data(), bytes.size()));
    }
    rig.stream.launch_many(rig.module.kernel("step_by_shape"), shapes, each(words, 1));
    rig.stream.launch_many(rig.module.kernel("digest_4097"), words.size(), one_thread, each(words, 1),
                           each(payloads));
    CHECK(rig.read(words) == expected);
}

TEST_CASE("a bad launch among many is named at submit, and none runs", "[many]") {
    const Rig rig;
    const auto words = rig.words(10);
    const Kernel step = rig.module.kernel("step");
    const Words values(9);
    std::vector<Shape> shapes(10, one_thread);
    shapes[7].block = 5000;
    CHECK(attempt([&] { rig.stream.launch_many(step, shapes, each(words, 1), 1U); }) ==
          named(SLUICE_INVALID_SHAPE, "shape 7"));
    shapes[7] = {.grid = 1, .block = 1, .is_cooperative = true};
    CHECK(attempt([&] { rig.stream.launch_many(step, shapes, each(words, 1), 1U); }) ==
          named(SLUICE_INVALID_SHAPE, "cooperative"));
    CHECK(attempt([&] { rig.stream.launch_many(step, 10, one_thread, each(words, 1), each(values)); }) ==
          named(SLUICE_OUT_OF_BOUNDS, "9 of 10"));
    CHECK(attempt([&] { rig.stream.launch_many(step, 10, one_thread, each(words, 1)); }) ==
          named(SLUICE_INVALID_ARGUMENT, "takes 2"));

    const sluice_shape shape{{1, 1, 1}, {1, 1, 1}, 0, {}, 0};
    const std::array<sluice_argument, 2> arguments{
        {{nullptr, 0, words.handle(), 0}, {values.data(), 4, 0, 0}}};
    const auto launch = [&](std::uint64_t count, std::uint64_t shape_count,
                            std::array<std::uint64_t, 2> strides) {
        return call(sluice_launch_many, rig.stream.handle(), step.handle(), count, &shape, shape_count,
                    arguments.data(), strides.data(), 2U, nullptr);
    };
    CHECK(launch(12, 1, {4, 0}) == named(SLUICE_OUT_OF_BOUNDS, "last launch"));
    CHECK(launch(3, 1, {std::uint64_t{1} << 63U, 0}) == named(SLUICE_OUT_OF_BOUNDS));
    CHECK(launch(3, 2, {4, 0}) == named(SLUICE_INVALID_ARGUMENT, "2 shapes"));
    CHECK(launch(100'000'000, 1, {0, 4}) == named(SLUICE_INVALID_ARGUMENT, "split"));
    CHECK(rig.read(words) == Words(10, 0));
}

TEST_CASE("a launch that the driver refuses fails the ticket of all, and a clear revives the stream",
          "[many][brief]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::off});
    const auto counter = rig.words(1);
    const auto count_up = [&] {
        return stream.launch_many(rig.module.kernel("count_up"), 500, one_thread, counter);
    };
    {
        const tap::Failure failure("cuLaunchKernel", CUDA_ERROR_INVALID_VALUE, 100);
        CHECK(outcome(count_up()) == named(SLUICE_DRIVER_ERROR, "count_up 500 times"));
    }
    stream.clear();
    stream.fill(counter, 0);
    CHECK(outcome(count_up()) == ok);
    CHECK(rig.read(counter) == Words{500});
}

TEST_CASE("many launches still run after their stream, module and buffer have gone", "[many][brief]") {
    const Rig rig;
    const Flag counter;
    const tap::Count created("cuStreamCreateWithPriority");
    const tap::Count destroyed("cuStreamDestroy");
    Ticket done;
    {
        const Module module = rig.device.load_module_file(module_path());
        const Stream stream = rig.device.stream();
        const auto words = stream.allocate<Word>(1000);
        stream.launch_many(module.kernel("step"), 1000, one_thread, each(words, 1), 1U);
        done = stream.launch_many(module.kernel("count_up"), 1000, one_thread, counter.address());
    }
    CHECK(outcome(done) == ok);
    CHECK(counter.load() == 1000);
    CHECK(eventually([&] { return destroyed.total() >= created.total(); }));
}

TEST_CASE("cancelling a client stops those of its many launches that have not been issued", "[many]") {
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::off});
    const Flag counter;
    tap::Hold hold("cuLaunchKernel", 100);
    stream.launch_many(rig.module.kernel("count_up"), 4'000'000'000, one_thread, counter.address());
    REQUIRE(hold.wait_until_held());
    rig.client.cancel();
    const Waiter closing([&] { return call(sluice_client_close, rig.client.handle(), patience_ns()); });
    REQUIRE(
        eventually([&] { return attempt([&] { std::ignore = stream.counters(); }).status != SLUICE_OK; }));
    hold.release();
    CHECK(closing.outcome() == ok);
    CHECK(counter.load() < 500);
}

TEST_CASE("a fault among many launches wakes their waiter", "[process]") {
    if (delegated_to_child()) return;
    const Rig rig;
    CHECK(outcome(rig.stream.launch_many(rig.module.kernel("stray_write"), 100'000, one_thread)) ==
          named(SLUICE_DEVICE_LOST, "stray_write"));
    CHECK(call(sluice_client_close, rig.client.handle(), patience_ns()) == ok);
}

}  // namespace
}  // namespace sluice::test
