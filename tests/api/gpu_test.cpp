// What only a real GPU can show. The host driver's passes leave these out by their tag.

#include <set>

#include "catch.hpp"
#include "global_functions.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

bool is_skipped() { return is_skipped_unless(on_gpu(), "a GPU"); }

TEST_CASE("a __global__ function is launched from any thread, with its arguments converted", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig(GENERATE(0, 1));
    const auto x = rig.stream.allocate<float>(1000);
    rig.stream.fill(x, 1.5F);
    on_new_thread([&] { launch_scale(rig.stream, x, 2.0, 1); });

    const tap::Count driver_calls;
    launch_scale(rig.stream, x, 0.5, -5);
    CHECK(driver_calls.by_this_thread() == 0);
    CHECK(differences(rig.read(x), std::vector<float>(1000, -3.0F)) == 0);
}

TEST_CASE("__global__ functions are batched and patched beside a module's kernels", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    Sequence sequence(rig);
    const auto step_twice = [&] {
        launch_both_steps(stream, sequence.address());
        sequence.expect(1);
        sequence.expect(2);
    };
    step_twice();
    finish(stream);
    const std::uint64_t batched_before = stream.counters().batched;

    for (std::size_t round = 0; round != 4; ++round) {
        submit_together([&] {
            sequence.steps(stream, round);
            step_twice();
            sequence.steps(stream, 6 - round);
        });
        finish(stream);
    }
    CHECK(sequence.is_as_expected());
    CHECK(stream.counters().batched - batched_before == 4 * 8);
    CHECK(stream.counters().patched > 0);
}

TEST_CASE("a function that is no kernel, or a block beyond a kernel's own limit, is named", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    CHECK(attempt([&] { launch_with_oversized_block(rig.stream); }) ==
          named(SLUICE_INVALID_SHAPE, "narrow", "128", "64"));
    const Outcome launched = attempt([&] { launch_a_host_function(rig.stream); });
    CHECK(launched.status != SLUICE_OK);
    CHECK(launched == named(launched.status, "__global__"));
    CHECK(rig.runs(rig.stream));
}

TEST_CASE("the CUDA runtime can use a buffer's address on any thread", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const auto word = rig.words(1, 7);
    on_new_thread([&] { throw_unless(add_one_without_sluice(word.data()), "the runtime's launch failed"); });
    CHECK(rig.read(word) == Words{8});
}

TEST_CASE("an urgent stream's kernel overtakes the waiting blocks of another", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const Stream urgent = rig.device.stream({.priority = 1});
    const auto disappointed = rig.words(1);
    const auto flag = rig.words(1);
    const Flag started;
    const auto blocks = static_cast<unsigned>(rig.device.info().multiprocessors) * 1000;

    launch_crowd(rig.stream, blocks, flag.data(), started.address(), disappointed);
    REQUIRE(eventually([&] { return started.load() == 1; }));
    urgent.launch(rig.module.kernel("set_flag"), {1, 1024}, flag);
    CHECK(rig.read(disappointed)[0] < blocks / 2);
}

TEST_CASE("each launch has a %gridid of its own, from a __global__ function or from a module", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const Module module = rig.device.load_module_file(module_path("hazards_zstd", "fatbin"));
    const auto ids = rig.words(200);
    for (std::size_t round = 0; round != 10; ++round) {
        submit_together([&] {
            for (std::size_t at = 20 * round; at != 20 * round + 10; ++at)
                launch_note_grid_id(stream, ids.subview(at, 1));
            for (std::size_t at = 20 * round + 10; at != 20 * round + 20; ++at)
                stream.launch(module.kernel("low_half"), one_thread, ids.subview(at, 1));
        });
        finish(stream);
    }
    const Words seen = rig.read(ids);
    CHECK(std::set(seen.begin(), seen.end()).size() == seen.size());
    CHECK(stream.counters().batched == 0);
}

TEST_CASE("the PTX that older drivers get copies as the ready code does", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const Module module = rig.device.load_module_file(module_path("copy_kernels", "portable.ptx"));
    const auto from = rig.words(300, 9);
    const auto to = rig.words(300);
    const std::array<std::uint64_t, 3> move{reinterpret_cast<std::uint64_t>(to.data()),
                                            reinterpret_cast<std::uint64_t>(from.data()), 300 * sizeof(Word)};
    rig.stream.launch(module.kernel("sluice_copy_one"), {4, 128}, move);
    CHECK(rig.read(to) == Words(300, 9));
}

TEST_CASE("blocks meet in a cooperative launch, form clusters, and use large shared memory", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const auto words = rig.words(8);
    launch_sum_across_grid(rig.stream, words);
    CHECK(rig.read(words) == Words(8, 36));
    if (is_skipped_unless(rig.device.info().compute_major >= 9, "clusters")) return;

    launch_cluster_ranks(rig.stream, words, 4);
    CHECK(rig.read(words) == Words{0, 1, 2, 3, 0, 1, 2, 3});

    const Stream batching = rig.device.stream({.batching = Batching::force});
    const Words data = noise_words(50'000);
    const auto large = rig.words(data.size());
    finish(batching.upload(large, data));
    finish(launch_reverse_through_shared(batching, large));
    submit_together([&] {
        for (int count = 0; count != 4; ++count) launch_reverse_through_shared(batching, large);
    });
    finish(batching);
    CHECK(differences(rig.read(large), Words(data.rbegin(), data.rend())) == 0);
    CHECK(batching.counters().batched == 4);
}

TEST_CASE("texture objects are arguments like any other, in patched chains too", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const auto ones = rig.words(32, 1);
    const auto hundreds = rig.words(32, 100);
    const auto sums = rig.words(32);
    const std::array textures{texture_over(ones), texture_over(hundreds)};
    REQUIRE((textures[0] && textures[1]));
    finish(launch_add_texels(stream, sums, *textures[0]));
    for (const auto& texture : textures) {
        submit_together([&] {
            for (int count = 0; count != 4; ++count) launch_add_texels(stream, sums, *texture);
        });
        finish(stream);
    }
    CHECK(rig.read(sums) == Words(32, 405));
    CHECK(stream.counters().patched == 4);
}

TEST_CASE("a <<<>>> launch on the raw stream runs between the commands around it", "[gpu]") {
    if (is_skipped()) return;
    const Rig rig(GENERATE(0, 1));
    const auto word = rig.words(1);
    for (Word round = 0; round != 100; ++round) {
        rig.stream.fill(word, round);
        add_one_on(rig.stream.borrow().raw(), word.data());
        rig.stir(rig.stream, word, 3);
        rig.stream.call([&](RawStream raw) { add_one_on(raw, word.data()); });
        REQUIRE(rig.read(word) == Words{mix(round + 1, 3) + 1});
    }
}

}  // namespace
}  // namespace sluice::test
