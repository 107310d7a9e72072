#include "catch.hpp"
#include "support/rig.hpp"

namespace sluice::test {
namespace {

TEST_CASE_METHOD(Rig, "a device's counters include streams that have been closed") {
    const auto word = words(1);
    const std::uint64_t before = device.counters().direct;
    for (int round = 0; round != 20; ++round) finish(device.stream().fill(word, 1));
    settle(*this);
    CHECK(device.counters().direct == before + 20);
}

TEST_CASE_METHOD(Rig, "counters give the backlog, the batches and how long commands were queued") {
    using Watch = std::chrono::steady_clock;
    const Stream batching = device.stream({.batching = Batching::force});
    Sequence sequence(*this);
    const std::uint64_t elsewhere = device.counters().backlog;
    const auto start = Watch::now();
    Watch::duration paused{};
    submit_together([&] {
        sequence.step(batching);
        const auto first_submitted = Watch::now();
        sequence.steps(batching, 599);
        CHECK(batching.counters().backlog == 600);
        CHECK(device.counters().backlog >= elsewhere + 600);
        paused = Watch::now() - first_submitted;
    });
    finish(batching);
    const Counters counters = batching.counters();
    const auto whole_time = Watch::now() - start;

    CHECK(counters.backlog == 0);
    CHECK(counters.deepest_backlog == 600);
    CHECK(counters.issued == 600);
    CHECK((counters.batches >= 2 && counters.batches * counters.largest_batch >= 600));
    CHECK((counters.largest_batch >= 128 && counters.largest_batch < 600));
    CHECK(counters.delays_sampled == 3);
    CHECK(std::chrono::nanoseconds(counters.longest_delay) >= paused);
    CHECK(std::chrono::nanoseconds(counters.longest_delay) <= whole_time);
    CHECK((counters.total_delay > counters.longest_delay &&
           counters.total_delay <= 3 * counters.longest_delay));
    CHECK(device.counters().longest_delay >= counters.longest_delay);
    CHECK(stream.counters().batches == 0);
}

}  // namespace
}  // namespace sluice::test
