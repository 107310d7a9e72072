// Every ordering of a waiter's errand against the worker, which would take the stream back, and a canceller.
#include "catch.hpp"
#include "one_worker.hpp"
#include "race.hpp"
#include "support/crowd.hpp"
#include "tap.hpp"

namespace sluice::test {
namespace {

// In the throughput mode of the other orderings there are no errands.
struct Balanced {
    Balanced() { configure("wake", "balanced"); }
    ~Balanced() { sluice_configure("wake", "throughput", nullptr); }
    Balanced(const Balanced&) = delete;
    Balanced& operator=(const Balanced&) = delete;
};

TEST_CASE_METHOD(OneWorker, "a launch runs once, whether the waiter or the worker gets it, or not at all") {
    const Balanced mode;
    const Crowd crowd(device);
    const Party worker{"sluice-worker", {"errand.close"}, 1};
    const Party waiter{"waiter", {"errand.begin", "errand.claim", "errand.end"}, 4};
    std::set<std::string> ways;
    for_each_ordering({worker, waiter, {"canceller", {}, 1}}, [&](Race& race) {
        // A wait that begins before its command is issued is what asks for errands.
        {
            tap::Hold hold("cuLaunchKernel");
            const Waiter first([&] { return attempt([&] { step(0).wait(); }); });
            hold.release();
        }
        REQUIRE(synchronize(stream) == ok);
        word() = 0;
        std::promise<Ticket> submitted;
        const std::shared_future<Ticket> ticket = submitted.get_future();
        sluice_status waited = SLUICE_TIMEOUT;
        bool is_cancelled = false;
        bool was_errand = false;
        race.run({[&] {
                      const tap::Count launches("cuLaunchKernel");
                      submitted.set_value(step(1));
                      waited = ticket.get().status(forever);
                      was_errand = launches.by_this_thread() > 0;
                  },
                  [&] { is_cancelled = ticket.get().cancel(); }});
        INFO(race.describe());
        REQUIRE(waited == (is_cancelled ? SLUICE_CANCELLED : SLUICE_OK));
        REQUIRE(word() == (is_cancelled ? 0 : mix(0, 1)));
        ways.insert(is_cancelled ? "cancelled" : was_errand ? "waiter" : "worker");
    });
    CHECK(ways == std::set<std::string>{"cancelled", "waiter", "worker"});
}

}  // namespace
}  // namespace sluice::test
