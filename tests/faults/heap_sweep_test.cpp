// Fails each request for heap, pages or a thread in turn. LeakSanitizer sees what the heap does not get back.
#include <unistd.h>

#include <iostream>

#include "catch.hpp"
#include "shortage.hpp"
#include "support/data.hpp"
#include "two_clients.hpp"

namespace sluice::test {
namespace {

/// Several failures in a row also meet the code that handles the first.
void sweep_heap(std::uint64_t step, std::uint64_t times) {
    REQUIRE(run_two_clients().empty());
    std::uint64_t runs = 0;
    std::uint64_t refused = 0;
    for (std::uint64_t nth = 1;; nth += step, ++runs) {
        CAPTURE(nth, times);
        const Shortage shortage(nth, times);
        const std::vector<Outcome> failures = run_two_clients();
        for (const Outcome& failure : failures) CHECK(failure == named(SLUICE_NO_MEMORY));
        CHECK(failures.size() <= times);
        if (!failures.empty()) ++refused;
        if (Shortage::requests() < nth) break;
    }
    CHECK(refused > 0);
    CHECK(refused < runs);
    std::cout << "failed " << runs << " allocations in turn, " << times << " at a time; " << refused
              << " reached a caller\n";
}

TEST_CASE("a sample of allocations each fail one client at most, and leak nothing") {
    sweep_heap(scaled(19, 43), 1);
}

TEST_CASE("so does every allocation", "[.stress]") { sweep_heap(1, GENERATE(1U, 5U)); }

struct Counting {
    [[nodiscard]] Ticket count() const { return stream.launch(count_up, {1, 1}, counter); }

    Client client;
    Device device = client.device(0);
    Module module = device.load_module_file(module_path());
    Kernel count_up = module.kernel("count_up");
    Buffer<Word> counter = device.allocate_pinned<Word>(1);
    Stream stream = device.stream({.capacity = 1U << 16U});
};

TEST_CASE_METHOD(Counting, "with the heap exhausted, a new object is refused and accepted work waits") {
    counter.host()[0] = 0;
    std::optional<Shortage> shortage(std::in_place, 1, Shortage::for_good);
    CHECK(attempt([&] { std::ignore = client.group(); }) == named(SLUICE_NO_MEMORY, "host memory"));
    const Ticket ticket = count();
    REQUIRE(eventually([] { return Shortage::requests() > 10; }));
    CHECK(is_pending(ticket));
    shortage.reset();
    CHECK(outcome(ticket) == ok);
    CHECK(counter.host()[0] == 1);
}

TEST_CASE_METHOD(Counting, "a trace that gets no memory loses events, holds up no work, and then goes on") {
    const auto path = std::filesystem::temp_directory_path() / ("sluice-trace-" + std::to_string(getpid()));
    configure("trace", path);
    {
        const Shortage shortage(1, Shortage::for_good, 256 * kilobyte);
        CHECK(outcome(count()) == ok);
        CHECK(Shortage::requests() > 0);
    }
    finish(stream.timestamp());
    CHECK(eventually([&] { return read_file(path).find("timestamp") != std::string::npos; }));
    configure("trace", "");
    std::filesystem::remove(path);
}

TEST_CASE_METHOD(Counting, "a backlog that can never have a larger ring still runs whole") {
    constexpr Word launches = 20'000;
    counter.host()[0] = 0;
    const Stream gate = device.stream();
    Loan loan = gate.borrow();
    stream.wait_for(gate.mark());
    const Shortage shortage(1, Shortage::for_good, 2 * megabyte);
    for (Word made = 0; made != launches; ++made) std::ignore = count();
    REQUIRE(eventually([] { return Shortage::requests() > 0; }));
    loan.give_back();
    CHECK(synchronize(stream) == ok);
    CHECK(counter.host()[0] == launches);
}

}  // namespace
}  // namespace sluice::test
