// Backlogs of launches are issued as chain graphs, with the results that direct launches give.

#include <random>

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

constexpr std::size_t run_length = 32;

struct Batcher {
    explicit Batcher(Batching batching = Batching::force)
        : stream(rig.device.stream({.batching = batching})) {}

    // Gives the worker one backlog and returns what it added to the counters of batching.
    Counters run(const std::function<void()>& submit) const {
        const Counters before = stream.counters();
        submit_together(submit);
        finish(stream);
        Counters added = stream.counters();
        for (const auto member : {&Counters::direct, &Counters::batched, &Counters::patched,
                                  &Counters::chains, &Counters::chains_built}) {
            added.*member -= before.*member;
        }
        return added;
    }

    Counters run_steps(const Words& values) {
        return run([&] {
            for (const Word value : values) sequence.step(stream, value);
        });
    }

    Rig rig;
    Stream stream;
    Sequence sequence{rig};
};

TEST_CASE("a backlog is batched, and only the nodes that changed are patched", "[batching][brief]") {
    Batcher batcher;
    const tap::Count direct_launches("cuLaunchKernel");
    const tap::Count graph_launches("cuGraphLaunch");
    const tap::Count patches("cuGraphExecKernelNodeSetParams");

    const Counters fresh = batcher.run_steps(noise_words(run_length, 1));
    CHECK(fresh.batched == run_length);
    CHECK(fresh.patched == 0);
    CHECK(fresh.chains == 1);
    CHECK(fresh.chains_built == 1);

    Words values = noise_words(run_length, 2);
    const Counters changed = batcher.run_steps(values);
    CHECK(changed.batched == run_length);
    CHECK(changed.patched == run_length);
    CHECK(changed.chains_built == 0);

    const Counters repeated = batcher.run_steps(values);
    CHECK(repeated.batched == run_length);
    CHECK(repeated.patched == 0);

    ++values[17];
    CHECK(batcher.run_steps(values).patched == 1);

    CHECK(batcher.sequence.is_as_expected());
    CHECK(batcher.stream.counters().direct == 0);
    CHECK(direct_launches.total() == 0);
    CHECK(graph_launches.total() == 4);
    CHECK(patches.total() == run_length + 1);
}

TEST_CASE("a lone launch, and every launch of a stream that does not batch, goes direct", "[batching]") {
    const auto [batching, launches] =
        GENERATE(table<Batching, std::size_t>({{Batching::force, 1}, {Batching::off, 100}}));
    Batcher batcher(batching);
    for (int round = 0; round != 10; ++round) batcher.run_steps(noise_words(launches));
    const Counters counters = batcher.stream.counters();
    CHECK(counters.direct == 10 * launches);
    CHECK(counters.batched == 0);
    CHECK(counters.chains_built == 0);
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("by default chains are built on evidence, and then used", "[batching]") {
    Batcher batcher(Batching::on);
    CHECK(batcher.run_steps({1, 2}).direct == 2);
    CHECK(batcher.stream.counters().chains_built == 0);

    std::uint64_t round = 0;
    CHECK(eventually([&] {
        const Counters added = batcher.run_steps(noise_words(128, ++round));
        return added.batched >= 64 && added.patched >= 64;
    }));
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("runs of every length are batched with the serial result", "[batching]") {
    Batcher batcher;
    for (const std::size_t length : {2UL, 3UL, 7UL, 127UL, 128UL, 129UL, 300UL, 5UL}) {
        CAPTURE(length);
        const Counters added = batcher.run_steps(noise_words(length, length));
        CHECK(added.batched + added.direct == length);
        CHECK(added.direct <= (length > 128 ? 1 : 0));
        CHECK(batcher.sequence.is_as_expected());
    }
}

TEST_CASE("a node may be patched to another kernel, shape and size of arguments", "[batching]") {
    Batcher batcher;
    Sequence& sequence = batcher.sequence;
    const Stream& stream = batcher.stream;
    std::mt19937 random(1);
    const auto step_by_shape = [&] {
        const auto extent = [&] { return static_cast<Word>(1 + random() % 3); };
        const Shape shape{
            {extent(), extent(), extent()}, {extent(), extent(), extent()}, 256 * (extent() - 1)};
        stream.launch(batcher.rig.module.kernel("step_by_shape"), shape, sequence.address());
        for (const Extent& part : {shape.grid, shape.block}) {
            for (const Word value : {part.x, part.y, part.z}) sequence.expect(value);
        }
    };
    const std::array<std::function<void()>, 6> launches{step_by_shape,
                                                        step_by_shape,
                                                        [&] { sequence.step(stream); },
                                                        [&] { sequence.digest<9>(stream); },
                                                        [&] { sequence.digest<257>(stream); },
                                                        [&] { sequence.digest<4096>(stream); }};
    const std::size_t choices = GENERATE(2U, 6U);
    for (int round = 0; round != 20; ++round) {
        batcher.run([&] {
            for (std::size_t i = 0; i != run_length; ++i) launches.at(random() % choices)();
        });
    }
    CHECK(sequence.is_as_expected());
    CHECK(stream.counters().batched == 20 * run_length);
    CHECK(stream.counters().patched > 0);
}

TEST_CASE("runs whose arguments keep growing and shrinking are batched with the serial result",
          "[batching]") {
    Batcher batcher;
    std::mt19937 random(1);
    for (unsigned round = 0; round != 120; ++round) {
        // Each length begins with the smallest arguments.
        const unsigned kinds = 1 + round % 8 / 2;
        const std::size_t length = run_length - round / 8;
        const Counters added = batcher.run([&] {
            for (std::size_t made = 0; made != length; ++made) {
                const auto kind = random() % kinds;
                if (kind == 0) batcher.sequence.step(batcher.stream);
                if (kind == 1) batcher.sequence.digest<64>(batcher.stream);
                if (kind == 2) batcher.sequence.digest<257>(batcher.stream);
                if (kind == 3) batcher.sequence.digest<4096>(batcher.stream);
            }
        });
        REQUIRE(added.batched == length);
    }
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("what cannot be a node is issued directly, in its place", "[batching][brief]") {
    const Batcher batcher;
    const Rig& rig = batcher.rig;
    const Stream& stream = batcher.stream;
    // Smaller copies can be nodes.
    constexpr std::size_t count = 5000;
    const auto words = rig.words(count);
    const auto copy = rig.words(count);
    const Words data = noise_words(count);
    Words early(count);
    const auto stir_twice = [&] {
        rig.stir(stream, words, 1);
        rig.stir(stream, words, 2);
    };

    const Counters added = batcher.run([&] {
        stir_twice();
        stream.fill(words, 5);
        stir_twice();
        stream.download(early, words);
        stream.upload(words, data);
        stir_twice();
        stream.copy(copy, words);
        stir_twice();
    });
    const auto twice = [](const Words& before) { return stirred(stirred(before, 1), 2); };
    CHECK(added.batched == 8);
    CHECK(added.direct == 4);
    CHECK(early == twice(Words(count, 5)));
    CHECK(rig.read(copy) == twice(data));
    CHECK(rig.read(words) == twice(twice(data)));
}

TEST_CASE("patching a chain does not disturb its launches that are still in flight", "[batching][brief]") {
    Batcher batcher;
    const Stream& stream = batcher.stream;
    batcher.run_steps(noise_words(run_length));

    const Gate gate(batcher.rig, stream);
    for (std::uint64_t round = 1; round != 3; ++round) {
        submit_together([&] { batcher.sequence.steps(stream, run_length); });
        REQUIRE(eventually([&] { return stream.counters().patched == round * run_length; }));
    }
    CHECK(gate.is_holding());
    gate.open();
    finish(stream);
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("when the driver refuses a graph call, launches fall back with the same result", "[batching]") {
    const auto [function, nth, rounds_before] = GENERATE(table<std::string, std::uint64_t, int>({
        {"cuGraphCreate", 1, 0},
        {"cuGraphAddKernelNode", 5, 0},
        {"cuGraphInstantiateWithFlags", 1, 0},
        {"cuGraphLaunch", 1, 0},
        {"cuGraphLaunch", 1, 1},
        {"cuGraphExecKernelNodeSetParams", 1, 1},
        {"cuGraphExecKernelNodeSetParams", 5, 1},
    }));
    CAPTURE(function, nth, rounds_before);
    const Words old_values = noise_words(run_length, 1);
    const Words new_values = noise_words(run_length, 2);
    Batcher batcher;
    if (rounds_before != 0) batcher.run_steps(old_values);
    {
        const tap::Failure failure(function, CUDA_ERROR_INVALID_VALUE, nth, tap::Failure::always);
        const Counters added = batcher.run_steps(new_values);
        CHECK(failure.happened());
        CHECK(added.direct == run_length);
        CHECK(added.batched == 0);
        CHECK(batcher.sequence.is_as_expected());
    }

    // A chain that was left half patched must not be taken to hold either set of values.
    batcher.run_steps(GENERATE(false, true) ? old_values : new_values);
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("building a graph delays no other stream", "[batching]") {
    Batcher batcher;
    const Stream other = batcher.rig.device.stream({.batching = Batching::off});
    tap::Hold build("cuGraphInstantiateWithFlags");
    submit_together([&] { batcher.sequence.steps(batcher.stream, run_length); });
    REQUIRE(build.wait_until_held());
    CHECK(batcher.rig.runs(other));

    build.release();
    finish(batcher.stream);
    CHECK(batcher.stream.counters().batched == run_length);
    CHECK(batcher.sequence.is_as_expected());
}

TEST_CASE("a stream keeps a bounded number of chains, and none once it is closed", "[batching]") {
    Batcher batcher;
    settle(batcher.rig);
    const tap::Count built("cuGraphInstantiateWithFlags");
    const tap::Count destroyed("cuGraphExecDestroy");
    for (std::size_t length = 2; length != 100; ++length) batcher.run_steps(noise_words(length, length));
    CHECK(batcher.sequence.is_as_expected());
    CHECK(built.total() > 0);
    CHECK(eventually([&] { return built.total() <= destroyed.total() + 64; }));

    batcher.stream = {};
    CHECK(eventually([&] { return destroyed.total() >= built.total(); }));
}

TEST_CASE("no stale kernel runs after a module is unloaded and another loaded", "[batching]") {
    const Batcher batcher;
    const auto sum = batcher.rig.words(1);
    Word expected = 0;
    for (Word round = 0; round != 6; ++round) {
        const tap::Count unloads("cuModuleUnload");
        {
            const Module module = batcher.rig.device.load_module_file(
                module_path(round % 2 == 0 ? "first_edition" : "second_edition"));
            const Counters added = batcher.run([&] {
                for (int i = 0; i != 8; ++i)
                    batcher.stream.launch(module.kernel("add_edition"), one_thread, sum);
            });
            CHECK(added.batched == 8);
        }
        expected += 8 * (1 + round % 2);
        CHECK(batcher.rig.read(sum)[0] == expected);
        settle(batcher.rig);
        REQUIRE(eventually([&] { return unloads.total() > 0; }));
    }
}

TEST_CASE("a device's counters add up the streams of every client, closed ones included", "[batching]") {
    const Rig observer;
    const Counters before = observer.device.counters();
    for (int round = 0; round != 2; ++round) {
        Batcher batcher;
        batcher.run_steps(noise_words(run_length, 1));
        batcher.run_steps(noise_words(run_length, 2));
    }
    const Counters after = observer.device.counters();
    CHECK(after.queued - before.queued >= 4 * run_length);
    CHECK(after.batched - before.batched == 4 * run_length);
    CHECK(after.patched - before.patched == 2 * run_length);
    CHECK(after.chains - before.chains == 4);
    CHECK(after.chains_built - before.chains_built == 2);
    CHECK(observer.stream.counters().queued == 0);
}

}  // namespace
}  // namespace sluice::test
