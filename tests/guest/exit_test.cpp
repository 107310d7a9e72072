// An exit whose drain times out. Handlers that run after Sluice's may unload what queued launches would use.
#include <cstdlib>

#include "catch.hpp"
#include "support/child.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

constexpr int exit_checked = 42;

std::function<bool()>& late_check() {
    static auto* const check = new std::function<bool()>;
    return *check;
}

// In the child, before Sluice has started: its handler then runs before this one.
bool delegated_with_late_check() {
    if (is_child()) {
        // The driver, whose own handlers must come later still.
        throw_unless(tap::real<CUresult (*)(unsigned)>("cuInit")(0) == CUDA_SUCCESS, "no driver");
        std::atexit([] { std::_Exit(late_check()() ? exit_checked : EXIT_FAILURE); });
        return false;
    }
    const ChildRun run = run_child();
    CHECK(run.exit_code == exit_checked);
    CHECK_THAT(run.output, Catch::Matchers::Equals(""));
    return true;
}

[[noreturn]] void exit_and_check(std::function<bool()> check) {
    late_check() = std::move(check);
    std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe): exiting under live threads is the point
}

bool has_worker_halted(const Rig& rig) {
    return attempt([&] { rig.device.check_health(); }) == named(SLUICE_CLOSED, "exiting");
}

TEST_CASE("a stream that is still full of launches when the exit gives up issues none of them", "[exit]") {
    if (delegated_with_late_check()) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::off});
    Sequence sequence(rig);
    const Gate gate(rig, stream, patience() + std::chrono::seconds(10));
    const tap::Count launches("cuLaunchKernel");
    constexpr std::size_t queued = 3000;
    const Ticket last = sequence.steps(stream, queued);
    exit_and_check([&] {
        const std::uint64_t issued = launches.total();
        gate.open();
        return issued < queued && outcome(last) == named(SLUICE_CLOSED, "exiting") &&
               has_worker_halted(rig) && launches.total() == issued;
    });
}

TEST_CASE("a worker that is held in a launch for the whole exit makes no other when it comes back",
          "[exit]") {
    if (delegated_with_late_check()) return;
    const Rig rig;
    const Stream stream = rig.device.stream({.batching = Batching::off});
    Sequence sequence(rig);
    const tap::Count launches("cuLaunchKernel");
    tap::Hold hold("cuLaunchKernel");
    submit_together([&] { sequence.steps(stream, 100); });
    REQUIRE(hold.wait_until_held());
    exit_and_check([&] {
        hold.release();
        return eventually([&] { return has_worker_halted(rig); }) && launches.total() == 1;
    });
}

}  // namespace
}  // namespace sluice::test
