// Arguments and patterns of every type, and all that a group can hold.
#include <cstring>
#include <future>
#include <numeric>
#include <optional>
#include <thread>

#include "catch.hpp"
#include "global_functions.hpp"
#include "support/rig.hpp"

namespace sluice::test {

using namespace std::chrono_literals;

TEST_CASE("a fill takes a pattern of 8 bytes", "[copies]") {
    const Rig rig;
    const std::size_t count = GENERATE(1U, 7U, scaled(3'000'000, 10'000));
    const double value = GENERATE(0.0, 1.1);
    const bool is_pinned = GENERATE(false, true);
    const auto reals =
        is_pinned ? rig.device.allocate_pinned<double>(count + 2) : rig.device.allocate<double>(count + 2);
    rig.stream.fill(reals, -3.3);
    rig.stream.fill(reals.subview(1, count), value);
    std::vector<double> expected(count + 2, value);
    expected.front() = expected.back() = -3.3;
    CHECK((rig.read(reals) == expected));
}

TEST_CASE("a group holds functions and timestamps", "[groups]") {
    const Rig rig;
    const auto alive = std::make_shared<int>(0);
    Ticket start;
    std::array<Ticket, 1> end;
    std::optional<Group> group = rig.client.group();
    group->timestamp(start).call([alive](RawStream /*raw*/) { ++*alive; }).timestamp(Parameter{0});
    for (int round = 1; round != 4; ++round) {
        const Ticket whole = rig.stream.submit(*group, end);
        finish(whole);
        CHECK(*alive == round);
        CHECK(end[0].handle().number == start.handle().number + 2);
        CHECK(elapsed(start, end[0]) >= 0ns);
    }
    CHECK(alive.use_count() == 2);
    group.reset();
    CHECK(eventually([&] { return alive.use_count() == 1; }));
}

TEST_CASE("an integer for a real parameter is refused by name, and the reverse", "[bad-input]") {
    const Rig rig;
    const Module module = rig.device.load_module_file(module_path("typed_kernels"));
    const Kernel scale = module.kernel("scale");
    const auto reals = rig.device.allocate<float>(1);
    rig.stream.fill(reals, 3);
    Group group = rig.client.group();
    group.launch(scale, one_thread, reals, Parameter{0}, 1);
    const auto integer = named(SLUICE_INVALID_ARGUMENT, "scale", "argument 1", "integer", "float");
    CHECK(attempt([&] { rig.stream.launch(scale, one_thread, reals, 2, 1); }) == integer);
    CHECK(attempt([&] { rig.stream.submit(group, 2); }) == integer);
    CHECK(attempt([&] {
              rig.stream.launch_many(scale, 2, one_thread, reals, each(std::array{2, 3}), 1);
          }) == integer);
    CHECK(attempt([&] { rig.stream.launch(scale, one_thread, reals, 2.0F, 1.0F); }) ==
          named(SLUICE_INVALID_ARGUMENT, "argument 2", "floating-point"));
    rig.stream.submit(group, 2.0F);
    CHECK(rig.read(reals) == std::vector{6.0F});

    Group filling = rig.client.group();
    rig.stream.submit(filling.fill(reals, Parameter{0}), 5);
    CHECK(rig.read(reals) == std::vector{5.0F});
}

TEST_CASE("groups and many launches convert the arguments of a __global__ function", "[gpu]") {
    const Rig rig;
    const auto reals = rig.device.allocate<float>(3);
    rig.stream.fill(reals, 1);
    Group group = rig.client.group();
    add_scalings(group, reals.subview(0, 1));
    rig.stream.submit(group, 3);
    rig.stream.submit(group, 0.5);
    scale_each(rig.stream, reals.subview(1, 2), {4, 5});
    CHECK(rig.read(reals) == std::vector{6.0F, 4.0F, 5.0F});
}

}  // namespace sluice::test
