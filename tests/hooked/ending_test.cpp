// Every ordering of cancelling, closing and freeing against the work that they end.
#include "catch.hpp"
#include "one_worker.hpp"
#include "race.hpp"

namespace sluice::test {
namespace {

constexpr Word reused = 0xfeed;

// Which ways a race has gone. One that always goes the same way shows nothing.
using Ways = std::set<bool>;
const Ways both_ways{false, true};

const Party submitter{"submitter", {"submit.begin", "push.numbered", "wake.look"}, 4};

TEST_CASE_METHOD(OneWorker, "a launch runs exactly if its cancellation came too late") {
    const Party worker{"sluice-worker", {"issue.look", "issue.claim", "issue.publish", "retire.publish"}, 4};
    Ways ways;
    for_each_ordering({worker, {"caller", {"cancel.recorded", "wake.look"}, 3}}, [&](Race& race) {
        Ticket ticket;
        bool is_cancelled = false;
        word() = 0;
        race.run({[&] { is_cancelled = ticket.cancel(); }}, [&] { ticket = step(1); });
        INFO(race.describe());
        REQUIRE(outcome(ticket) == (is_cancelled ? named(SLUICE_CANCELLED) : ok));
        REQUIRE(word() == (is_cancelled ? 0 : mix(0, 1)));
        ways.insert(is_cancelled);
    });
    CHECK(ways == both_ways);
}

TEST_CASE_METHOD(OneWorker, "a download writes nothing once its cancellation has returned") {
    const Party worker{"sluice-worker", {"issue.look", "issue.publish"}, 2};
    const Party copier{"sluice-copier", {"copy_out.begin", "copy_out.write", "copy_out.deliver"}, 3};
    const auto source = device.allocate<Word>(1);
    finish(stream.fill(source, 7));
    Ways ways;
    for_each_ordering({worker, copier, {"caller", {"cancel.recorded"}, 2}}, [&](Race& race) {
        Words destination(1);
        Ticket ticket;
        bool is_cancelled = false;
        race.run({[&] {
                     is_cancelled = ticket.cancel();
                     if (is_cancelled) destination[0] = reused;
                 }},
                 [&] { ticket = stream.download(destination, source); });
        INFO(race.describe());
        REQUIRE(outcome(ticket) == (is_cancelled ? named(SLUICE_CANCELLED) : ok));
        REQUIRE(destination[0] == (is_cancelled ? reused : 7));
        ways.insert(is_cancelled);
    });
    CHECK(ways == both_ways);
}

TEST_CASE_METHOD(OneWorker, "a submit to a stream that is closing runs exactly if it was accepted") {
    const Party closer{"closer", {"close.marked", "push.numbered", "close.submitted"}, 4};
    Ways ways;
    for_each_ordering({submitter, closer}, [&](Race& race) {
        stream = device.stream();
        word() = 0;
        Ticket ticket;
        Outcome submitted;
        race.run({[&] { submitted = attempt([&] { ticket = step(1); }); },
                  [&] { sluice_stream_close(stream.handle(), nullptr); }});
        INFO(race.describe());
        REQUIRE((submitted == ok ? outcome(ticket) == ok : submitted == named(SLUICE_INVALID_HANDLE)));
        REQUIRE(word() == (submitted == ok ? mix(0, 1) : 0));
        ways.insert(submitted == ok);
    });
    CHECK(ways == both_ways);
}

Outcome cancel_and_close(const Client& client) {
    client.cancel();
    return call(sluice_client_close, client.handle(), SLUICE_FOREVER);
}

TEST_CASE("cancelling a client wakes a waiter, whose destination is then never written") {
    const Party copier{"sluice-copier", {"copy_out.begin", "copy_out.write"}, 2};
    const Party closer{"closer", {"close.withdrawn", "close.revoked", "close.abandoned"}, 4};
    Ways ways;
    for_each_ordering({copier, {"waiter", {"wait.sleep"}, 2}, closer}, [&](Race& race) {
        const Client client;
        const Stream stream = client.device(0).stream();
        const auto source = stream.allocate<Word>(1);
        finish(stream.fill(source, 7));
        Words destination(1);
        Word seen = 0;
        Ticket ticket;
        Outcome waited;
        Outcome closed;
        race.run({[&] {
                      waited = attempt([&] { ticket.wait(); });
                      seen = std::exchange(destination[0], reused);
                  },
                  [&] { closed = cancel_and_close(client); }},
                 [&] { ticket = stream.download(destination, source); });
        INFO(race.describe());
        REQUIRE(closed == ok);
        REQUIRE((waited == ok ? seen == 7 : waited == named(SLUICE_CLOSED)));
        REQUIRE(destination[0] == reused);
        ways.insert(waited == ok);
    });
    CHECK(ways == both_ways);
}

TEST_CASE("cancelling a client frees a submit that waits for room") {
    const Party caller{"caller", {"room.look", "room.wait"}, 3};
    const Party closer{"closer", {"close.withdrawn", "close.revoked", "close.abandoned"}, 4};
    Ways ways;
    for_each_ordering({{"sluice-worker", {"issue.look"}, 1}, caller, closer}, [&](Race& race) {
        const Client client;
        const Stream stream = client.device(0).stream({.capacity = 1});
        Outcome submitted;
        Outcome closed;
        race.run({[&] { submitted = attempt([&] { stream.mark(); }); },
                  [&] { closed = cancel_and_close(client); }},
                 [&] { stream.mark(); });
        INFO(race.describe());
        REQUIRE(closed == ok);
        REQUIRE((submitted == ok || submitted == named(SLUICE_CLOSED) ||
                 submitted == named(SLUICE_INVALID_HANDLE)));
        ways.insert(submitted == ok);
    });
    CHECK(ways == both_ways);
}

TEST_CASE_METHOD(OneWorker,
                 "a launch that was accepted beside a free never touches the memory's next owner") {
    const Party worker{"sluice-worker", {"issue.claim"}, 1};
    Ways ways;
    for_each_ordering({worker, submitter, {"freer", {"withdraw.wait", "free.submit"}, 3}}, [&](Race& race) {
        state = {};
        state = device.allocate_pinned<Word>(1);
        Buffer<Word> next;
        Outcome submitted;
        race.run({[&] { submitted = attempt([&] { std::ignore = step(1); }); },
                  [&] {
                      sluice_free(state.handle(), nullptr);
                      next = device.allocate_pinned<Word>(1);
                      next.host()[0] = reused;
                  }});
        INFO(race.describe());
        REQUIRE((submitted == ok || submitted == named(SLUICE_INVALID_HANDLE)));
        REQUIRE(synchronize(stream) == ok);
        REQUIRE(next.host()[0] == reused);
        // With an empty pool, the block that is freed is the only one to reuse.
        next = {};
        REQUIRE(device.trim(patience()));
        ways.insert(submitted == ok);
    });
    CHECK(ways == both_ways);
}

TEST_CASE_METHOD(OneWorker, "a real free and a submit both end, whichever takes the device first") {
    const Party worker{"sluice-worker", {"issue.claim", "release.leave"}, 2};
    const Party releaser{"sluice-release", {"release.begin", "release.end"}, 2};
    for_each_ordering({worker, releaser, {"trimmer", {"wait.sleep"}, 2}, {"caller", {}, 1}}, [&](Race& race) {
        std::ignore = device.allocate<Word>(1);
        word() = 0;
        race.run({[&] { std::ignore = device.trim(forever); }, [&] { step(1).wait(); }});
        INFO(race.describe());
        REQUIRE(word() == mix(0, 1));
        REQUIRE(device.counters().pool_reserved == 0);
    });
}

}  // namespace
}  // namespace sluice::test
