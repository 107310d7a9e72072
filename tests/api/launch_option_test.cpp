// Cooperative and cluster launches, and large dynamic shared memory.

#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

Word shaped(Word state, Word grid, Word block) {
    for (const Word extent : {grid, 1U, 1U, block, 1U, 1U}) state = mix(state, extent);
    return state;
}

TEST_CASE("launches with options keep their order among batched ones", "[launches][brief]") {
    const Rig rig;
    const auto state = rig.words(1);
    const Kernel kernel = rig.module.kernel("step_by_shape");
    const std::array<Shape, 5> shapes{{{2, 3},
                                       {.grid = 4, .block = 32, .is_cooperative = true},
                                       {.grid = 8, .block = 2, .cluster = 4},
                                       {1, 5, 200 * 1024},
                                       {.grid = 2, .block = 7, .shared_bytes = 60'000, .cluster = 2}}};
    Word expected = 0;
    const tap::Count extended("cuLaunchKernelEx");
    const tap::Count node_attributes("cuGraphKernelNodeSetAttribute");
    const tap::Count raisings("cuFuncSetAttribute");
    const tap::Count occupancies("cuOccupancyMaxActiveBlocksPerMultiprocessor");
    submit_together([&] {
        for (std::size_t index = 0; index != 30; ++index) {
            const Shape& shape = shapes.at(index / 3 % shapes.size());
            rig.stream.launch(kernel, shape, state);
            expected = shaped(expected, shape.grid.x, shape.block.x);
        }
    });
    CHECK(rig.read(state) == Words{expected});
    // The cooperative ones go alone, and a cluster is in its launch or its node.
    CHECK(extended.total() >= 6);
    CHECK(extended.total() + node_attributes.total() >= 18);
    CHECK(raisings.total() == 1);
    CHECK(occupancies.total() == 1);
}

TEST_CASE("only a run in which every launch awaits the previous one gets programmatic edges", "[launches]") {
    constexpr std::size_t length = 40;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::force});
    const Kernel stir = rig.module.kernel("stir");
    const auto words = rig.words(20'000);
    Words expected(words.size());
    // Each run has the length of the last one's graph. Returns the programmatic edges that were added.
    const auto run = [&](Word first_value, std::size_t ordinary_at) {
        const tap::Count edges("cuGraphAddDependencies");
        const std::uint64_t batched = stream.counters().batched;
        submit_together([&] {
            for (Word index = 0; index != length; ++index) {
                stream.launch(stir,
                              {.grid = 1 + index % 3, .block = 64, .awaits_previous = index != ordinary_at},
                              words, static_cast<Word>(words.size()), first_value + index);
                expected = stirred(expected, first_value + index);
            }
        });
        finish(stream);
        CHECK(rig.read(words) == expected);
        CHECK(stream.counters().batched == batched + length);
        return edges.total();
    };
    const bool can_overlap = rig.device.info().compute_major >= 9;
    CHECK(run(100, length) == (can_overlap ? length - 1 : 0));
    CHECK(run(200, length) == 0);
    CHECK(run(300, 7) == 0);
    CHECK(stream.counters().chains_built == (can_overlap ? 2 : 1));
}

TEST_CASE("a kernel that was built for an older GPU never starts early", "[launches][gpu]") {
    const Rig rig;
    const Module old = rig.device.load_module_file(module_path("test_kernels", "ptx"));
    const auto words = rig.words(1);
    const tap::Count extended("cuLaunchKernelEx");
    finish(rig.stream.launch(old.kernel("stir"), {.grid = 1, .block = 1, .awaits_previous = true}, words,
                             Word{1}, Word{5}));
    CHECK(extended.total() == 0);
}

TEST_CASE("options that the device cannot run with are named at submit", "[launches]") {
    const Rig rig;
    const auto state = rig.words(1);
    const Kernel kernel = rig.module.kernel("step_by_shape");
    const auto launch = [&](const Shape& shape) {
        return attempt([&] { rig.stream.launch(kernel, shape, state); });
    };
    CHECK(launch({.grid = 1'000'000, .block = 256, .is_cooperative = true}) ==
          named(SLUICE_INVALID_SHAPE, "cooperative", "1000000"));
    CHECK(launch({.grid = 6, .block = 1, .cluster = 4}) == named(SLUICE_INVALID_SHAPE, "no multiple"));
    CHECK(launch({.grid = {4, 4}, .block = 1, .cluster = {4, 4}}) == named(SLUICE_INVALID_SHAPE, "8 blocks"));
    CHECK(launch({.grid = 4, .block = 1, .cluster = {2, 0}}) == named(SLUICE_INVALID_SHAPE, "cluster"));
    CHECK(launch({1, 1, 1'000'000}) == named(SLUICE_INVALID_SHAPE, "shared", "232448"));
    {
        const tap::Failure failure("cuFuncSetAttribute", CUDA_ERROR_INVALID_VALUE);
        CHECK(launch({1, 1, 100'000}) == named(SLUICE_DRIVER_ERROR, "shared memory"));
    }
    const sluice_shape flagged{{1, 1, 1}, {1, 1, 1}, 0, {}, 4};
    const sluice_argument argument{nullptr, 0, state.handle(), 0};
    CHECK(call(sluice_launch, rig.stream.handle(), kernel.handle(), &flagged, &argument, 1U, nullptr) ==
          named(SLUICE_INVALID_SHAPE, "flags"));
    CHECK(rig.read(state) == Words{0});
}

}  // namespace
}  // namespace sluice::test
