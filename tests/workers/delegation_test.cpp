#include "workers/base/threading/delegation.hpp"

#include "catch.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a delegated job that nobody takes is withdrawn, and never runs") {
    Delegation delegation;
    int runs = 0;
    const std::function<void()> job = [&] { ++runs; };
    CHECK_FALSE(delegation.try_to_run(job));
    delegation.serve();
    CHECK(runs == 0);
}

TEST_CASE("a delegated job has run once, and to its end, exactly if its owner is told so") {
    if (is_skipped_unless(platform::has_several_cores(), "several cores, to wait for an answer")) return;
    Delegation delegation;
    std::atomic<int> taken = 0;
    std::atomic<int> wrong = 0;
    std::jthread worker([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) delegation.serve();
    });
    on_threads(3, [&](std::size_t /*thread*/) {
        const Time deadline = Clock::now() + std::chrono::seconds(30);
        while (taken < 2000 && !has_passed(deadline)) {
            int runs = 0;
            // Some outlast the time that their owner allows for an answer.
            const bool has_run = delegation.try_to_run([&] {
                spin_until([] { return false; }, std::chrono::microseconds(taken++ % 8));
                ++runs;
            });
            wrong += runs != (has_run ? 1 : 0) ? 1 : 0;
        }
    });
    CHECK(taken > 0);
    CHECK(wrong == 0);
}

}  // namespace
}  // namespace sluice::test
