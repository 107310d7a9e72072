// A client that replaces its namesake, as when a host reruns a program that it has aborted.
#include <algorithm>

#include "catch.hpp"
#include "support/rig.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

bool is_open(const Client& client) { return call(sluice_device_check_health, client.handle(), 0) == ok; }

TEST_CASE("a client closes its namesake, and no other", "[named]") {
    const Rig old(0, {.name = "rack \u00e9"});
    const Rig other(0, {.name = "rack"});
    const Rig unnamed;
    const Rig successor(0, {.name = "rack \u00e9"});
    const Client also_unnamed;
    CHECK(attempt([&] { old.stream.mark(); }) == named(SLUICE_INVALID_HANDLE, "stale"));
    for (const Rig* rig : {&other, &unnamed, &successor}) CHECK(rig->runs(rig->stream));

    CHECK(call(sluice_client_close, old.client.handle(), 0) == named(SLUICE_INVALID_HANDLE));
    CHECK(is_open(successor.client));
}

TEST_CASE("a successor wakes its namesake's waiters, and can register the same memory", "[named]") {
    Words own(10'000);
    const Rig old(0, {.name = "camera"});
    const auto registration = old.device.pin(std::span(own));
    const Gate gate(old, old.stream);
    const Ticket pending = old.stream.mark();
    const Waiter waiter([&] {
        Outcome woken = outcome(pending);
        gate.open();
        return woken;
    });
    const Client successor({.name = "camera"});
    CHECK(waiter.outcome() == named(SLUICE_CLOSED));
    CHECK(attempt([&] { std::ignore = successor.device(0).pin(std::span(own)); }) == ok);
}

TEST_CASE("of clients that race for one name, exactly one stays open", "[named]") {
    constexpr std::size_t threads = 8;
    std::array<std::vector<Client>, threads> opened;
    on_threads(threads, [&](std::size_t thread) {
        for (int round = 0; round != 20; ++round) {
            const Client& client = opened.at(thread).emplace_back(ClientOptions{.name = "contested"});
            const Outcome used = attempt([&] { finish(client.device(0).stream().mark()); });
            throw_unless(used.status == SLUICE_OK || used.status == SLUICE_CLOSED ||
                             used.status == SLUICE_INVALID_HANDLE,
                         used.message.c_str());
        }
    });
    std::ptrdiff_t open = 0;
    for (const auto& clients : opened) open += std::count_if(clients.begin(), clients.end(), is_open);
    CHECK(open == 1);
}

}  // namespace
}  // namespace sluice::test
