// Limits that would take too long to reach, and that the library's hooks bring near.
#include <algorithm>

#include "catch.hpp"
#include "changed_value.hpp"
#include "one_worker.hpp"
#include "support/child.hpp"

namespace sluice::test {
namespace {

TEST_CASE("order, waits and cancellations hold where a stream's numbers outgrow 31, 32 and 53 bits") {
    const std::uint64_t edge = std::uint64_t{1} << GENERATE(31U, 32U, 53U);
    const ChangedValue start("stream.last_number", edge - 50);
    const OneWorker near_edge({.capacity = 64});
    const Stream other = near_edge.device.stream();

    // Nothing is issued until the loan ends, so no ticket behind it may be reported.
    std::vector<Ticket> tickets;
    Word expected = 0;
    {
        const Loan loan = near_edge.stream.borrow();
        for (Word value = 0; value != 60; ++value) tickets.push_back(near_edge.step(value));
        CHECK(std::ranges::all_of(tickets, is_pending));
        CHECK(tickets[55].cancel());
    }
    CHECK(tickets.front().handle().number < edge);
    CHECK(tickets[55].handle().number > edge);
    for (Word value = 60; value != 500; ++value) tickets.push_back(near_edge.step(value));
    for (Word value = 0; value != 500; ++value) expected = value == 55 ? expected : mix(expected, value);

    CHECK(outcome(other.wait_for(tickets.back())) == ok);
    CHECK(near_edge.word() == expected);
    CHECK(outcome(tickets[55]) == named(SLUICE_CANCELLED));
    CHECK(outcome(tickets[0]) == ok);
}

TEST_CASE("a slot whose generations are used up is retired, and no handle is issued twice") {
    if (delegated_to_child()) return;
    const ChangedValue start("handle.generation", (std::uint64_t{1} << 36U) - 4);
    const Client client;
    std::set<sluice_group> issued;
    std::set<std::uint64_t> slots;
    for (int round = 0; round != 30; ++round) {
        const Group group = client.group();
        for (const sluice_group old : issued)
            REQUIRE(call(sluice_group_close, old) == named(SLUICE_INVALID_HANDLE, "stale"));
        REQUIRE(issued.insert(group.handle()).second);
        slots.insert(group.handle() % (1U << 24U));
    }
    CHECK(slots.size() == 10);
}

TEST_CASE("with every handle in use the next is refused by name, and closing one makes room") {
    if (delegated_to_child()) return;
    const ChangedValue fewer("handle.pages", 1);
    const Client client;
    std::vector<Group> groups;
    while (groups.size() != 4095) groups.push_back(client.group());
    const Expectation refusal = named(SLUICE_NO_MEMORY, "all 4096 handles are in use");
    CHECK(attempt([&] { std::ignore = client.group(); }) == refusal);
    CHECK(attempt([&] { std::ignore = client.device(0).stream(); }) == refusal);
    CHECK(attempt([&] { std::ignore = client.device(0).allocate<Word>(1); }) == refusal);
    CHECK(client.device(0).counters().pool_used == 0);
    groups.pop_back();
    CHECK(outcome(client.device(0).stream().mark()) == ok);
}

}  // namespace
}  // namespace sluice::test
