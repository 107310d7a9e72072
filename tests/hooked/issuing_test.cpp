// A stream's right to issue, between a waiter, the worker and other threads.
#include "catch.hpp"
#include "one_worker.hpp"
#include "race.hpp"
#include "support/threads.hpp"
#include "tap.hpp"

namespace sluice::test {
namespace {

TEST_CASE_METHOD(OneWorker, "a launch runs once, whether the waiter or the worker gets it, or not at all") {
    const Party worker{"sluice-worker", {"intake.popped"}, 1};
    const Party waiter{"waiter", {"caller.arrive", "caller.hold", "issue.claim"}, 4};
    std::set<std::string> ways;
    for_each_ordering({worker, waiter, {"canceller", {}, 1}}, [&](Race& race) {
        REQUIRE(synchronize(stream) == ok);
        word() = 0;
        std::promise<Ticket> submitted;
        const std::shared_future<Ticket> ticket = submitted.get_future();
        sluice_status waited = SLUICE_TIMEOUT;
        bool is_cancelled = false;
        bool was_by_waiter = false;
        race.run({[&] {
                      const tap::Count launches("cuLaunchKernel");
                      submitted.set_value(step(1));
                      waited = ticket.get().status(forever);
                      was_by_waiter = launches.by_this_thread() > 0;
                  },
                  [&] { is_cancelled = ticket.get().cancel(); }});
        INFO(race.describe());
        REQUIRE(waited == (is_cancelled ? SLUICE_CANCELLED : SLUICE_OK));
        REQUIRE(word() == (is_cancelled ? 0 : mix(0, 1)));
        ways.insert(is_cancelled ? "cancelled" : was_by_waiter ? "waiter" : "worker");
    });
    CHECK(ways == std::set<std::string>{"cancelled", "waiter", "worker"});
}

TEST_CASE_METHOD(OneWorker,
                 "a command that arrives as a waiter lets go of the stream runs with no further call") {
    const Party worker{"sluice-worker", {"intake.popped", "sleep.look"}, 2};
    const Party waiter{"waiter", {"caller.hold", "caller.leave"}, 3};
    for_each_ordering({worker, waiter, {"submitter", {}, 1}}, [&](Race& race) {
        word() = 0;
        Ticket lone;
        race.run({[&] { step(1).wait(); }, [&] { lone = step(1); }});
        INFO(race.describe());
        REQUIRE(eventually([&] { return !is_pending(lone); }));
        REQUIRE(word() == mix(mix(0, 1), 1));
    });
}

TEST_CASE_METHOD(OneWorker, "waiters whose streams wait for each other's tickets both end") {
    const Stream other = device.stream();
    const auto party = [](const char* name) { return Party{name, {"caller.hold", "caller.leave"}, 3}; };
    for_each_ordering({{"sluice-worker", {"intake.popped"}, 1}, party("first"), party("second")},
                      [&](Race& race) {
                          word() = 0;
                          Ticket there;
                          Ticket back;
                          const auto submit = [&] {
                              std::ignore = step(1);
                              other.wait_for(stream.mark());
                              there = other.launch(kernel, {1, 1}, state, Word{2});
                              stream.wait_for(other.mark());
                              back = step(3);
                          };
                          race.run({[&] { back.wait(); }, [&] { there.wait(); }}, submit);
                          INFO(race.describe());
                          REQUIRE(word() == mix(mix(mix(0, 1), 2), 3));
                      });
}

}  // namespace
}  // namespace sluice::test
