// Every ordering of going to sleep and of waking: the worker's, waiters' and blocked submitters'. Waits have
// no timeout, which would hide a lost wake-up.
#include <atomic>

#include "catch.hpp"
#include "one_worker.hpp"
#include "race.hpp"

namespace sluice::test {
namespace {

const Party sleeping_worker{"sluice-worker", {"sleep.announce", "sleep.look", "sleep.begin"}, 3};
const Party retiring_worker{
    "sluice-worker", {"issue.claim", "retire.publish", "retire.wake", "notify.wake"}, 4};

TEST_CASE_METHOD(OneWorker, "a submit wakes the worker wherever that is in going to sleep") {
    const Party caller{
        "caller", {"push.claimed", "push.numbered", "wake.look", "wake.clear", "wake.signal"}, 6};
    for_each_ordering({sleeping_worker, caller}, [&](Race& race) {
        Ticket ticket;
        race.run({[&] { ticket = stream.mark(); }}, [&] { stream.cancel(); });
        INFO(race.describe());
        REQUIRE(outcome(ticket) == ok);
    });
}

TEST_CASE_METHOD(OneWorker, "two submits run in the order of their numbers, whichever arrives first") {
    const std::set<std::string, std::less<>> points{"push.numbered", "wake.look"};
    const Party worker{"sluice-worker", {"sleep.look", "sleep.begin"}, 2};
    for_each_ordering({worker, {"first", points, 3}, {"second", points, 3}}, [&](Race& race) {
        std::array<Ticket, 2> tickets;
        word() = 0;
        race.run({[&] { tickets[0] = step(1); }, [&] { tickets[1] = step(2); }}, [&] { stream.cancel(); });
        INFO(race.describe());
        for (const Ticket& ticket : tickets) REQUIRE(outcome(ticket) == ok);
        const bool is_in_turn = tickets[0].handle().number < tickets[1].handle().number;
        REQUIRE(word() == (is_in_turn ? mix(mix(0, 1), 2) : mix(mix(0, 2), 1)));
    });
}

TEST_CASE("a release of the GPU wakes the worker wherever that is in going to sleep") {
    for_each_ordering({sleeping_worker, {"caller", {"wake.look", "wake.clear"}, 4}}, [](Race& race) {
        const Client client;
        const Stream stream = client.device(0).stream();
        Outcome released;
        race.run({[&] { released = call(sluice_gpu_release, 0, SLUICE_FOREVER); }}, [&] { stream.cancel(); });
        INFO(race.describe());
        REQUIRE(released == ok);
    });
}

TEST_CASE_METHOD(OneWorker, "a waiter wakes wherever it is in going to sleep when its command retires") {
    const Party waiter{"waiter", {"wait.look", "wait.asked", "wait.sleep"}, 5};
    for_each_ordering({retiring_worker, waiter}, [&](Race& race) {
        Ticket ticket;
        Word seen = 0;
        word() = 0;
        race.run({[&] { ticket.wait(), seen = word(); }}, [&] { ticket = step(1); });
        INFO(race.describe());
        REQUIRE(seen == mix(0, 1));
    });
}

TEST_CASE_METHOD(OneWorker, "waking the waiter for one command does not forget the waiter for the next") {
    const Party worker{"sluice-worker", {"issue.claim", "retire.wake"}, 4};
    for_each_ordering({worker, {"early", {}, 1}, {"late", {"wait.asked", "wait.sleep"}, 4}}, [&](Race& race) {
        std::array<Ticket, 2> marks;
        std::optional<std::size_t> ended;
        race.run({[&] { marks[0].wait(); },
                  [&] {
                      ended = wait_any({&marks[1], 1});
                  }},
                 [&] {
                     marks = {stream.mark(), stream.mark()};
                 });
        INFO(race.describe());
        REQUIRE(ended == 0);
    });
}

TEST_CASE_METHOD(OneWorker, "a callback that is attached while its command retires is called once") {
    const Party worker{"sluice-worker", {"issue.claim", "retire.publish", "retire.watchers"}, 3};
    std::atomic<int> calls = 0;
    int attached = 0;
    for_each_ordering({worker, {"caller", {"watch.add", "watch.look"}, 3}}, [&](Race& race) {
        Ticket ticket;
        race.run({[&] { ticket.then([&](sluice_status, std::string_view) { ++calls; }); }},
                 [&] { ticket = stream.mark(); });
        ++attached;
        INFO(race.describe());
        REQUIRE(eventually([&] { return calls == attached; }));
    });
    REQUIRE(client.close());
    CHECK(calls == attached);
}

TEST_CASE("a submit to a full stream goes on wherever it is when room comes") {
    const OneWorker small({.capacity = 1});
    const Party caller{"caller", {"room.look", "room.wait", "wait.sleep"}, 5};
    for_each_ordering({retiring_worker, caller}, [&](Race& race) {
        Ticket ticket;
        small.word() = 0;
        race.run({[&] { ticket = small.step(2); }}, [&] { ticket = small.step(1); });
        INFO(race.describe());
        REQUIRE(outcome(ticket) == ok);
        REQUIRE(small.word() == mix(mix(0, 1), 2));
    });
}

TEST_CASE("of two submits for the last place in a stream, the one that is refused does not run") {
    const OneWorker small({.capacity = 1, .when_full = WhenFull::refuse});
    const std::set<std::string, std::less<>> points{"push.claimed", "push.numbered"};
    for_each_ordering({{"sluice-worker", {"issue.claim"}, 1}, {"first", points, 3}, {"second", points, 3}},
                      [&](Race& race) {
                          std::array<Outcome, 2> outcomes;
                          small.word() = 0;
                          const auto submit = [&](Outcome& result) {
                              return [&] { result = attempt([&] { std::ignore = small.step(1); }); };
                          };
                          race.run({submit(outcomes[0]), submit(outcomes[1])});
                          INFO(race.describe());
                          REQUIRE(synchronize(small.stream) == ok);
                          Word expected = 0;
                          for (const Outcome& result : outcomes) {
                              if (result == ok) expected = mix(expected, 1);
                              REQUIRE((result == ok || result == named(SLUICE_FULL)));
                          }
                          REQUIRE(expected != 0);
                          REQUIRE(small.word() == expected);
                      });
}

}  // namespace
}  // namespace sluice::test
