// Seeded random programs against a serial interpreter.
//
//   SLUICE_TEST_SEED      the first seed
// and for the long run:
//   SLUICE_TEST_COMMANDS  how many commands it makes
//   SLUICE_TEST_SECONDS   the time after which it starts no further program
//   SLUICE_TEST_LENGTH    operations in each program
//   SLUICE_TEST_FLOODING  the percentage of them that are in long runs of launches
#include <iostream>
#include <random>

#include "catch.hpp"
#include "random_program.hpp"
#include "support/chosen_number.hpp"
#include "support/rig.hpp"
#include "support/shrink.hpp"

namespace sluice::test {
namespace {

struct Totals {
    std::uint64_t commands = 0;
    std::uint64_t cancellations_won = 0;
    std::uint64_t cancellations_lost = 0;

    void add(const Program& program, const Observations& observed) {
        commands += observed.commands;
        for (std::size_t i = 0; i != program.operations.size(); ++i) {
            if (program.operations[i].tries_to_cancel)
                ++(observed.operations[i].was_cancelled ? cancellations_won : cancellations_lost);
        }
    }
};

int devices_to_use() { return std::min(driver_info().device_count, 4); }

// An exit that overtook the release of cuBLAS's handles would look like a leak.
void settle_every_device() {
    for (int index = 0; index != devices_to_use(); ++index) settle(index);
}

// Empty if the program gave the serial result.
std::string complaint_about(const Program& program, Totals& totals) try {
    const Observations observed = run_on_threads(program);
    totals.add(program, observed);
    return first_mistake(program, observed);
} catch (const std::exception& error) {
    return error.what();
}

void check_program(std::uint64_t seed, std::size_t length, std::size_t flooding, Totals& totals) {
    const Program program =
        generate_program(seed, length, static_cast<std::size_t>(devices_to_use()), flooding);
    const std::string complaint = complaint_about(program, totals);
    const auto fails = [&](const Program& shorter) { return !complaint_about(shorter, totals).empty(); };
    // Said before shrinking, which a time limit may cut short.
    if (!complaint.empty()) std::cerr << "SLUICE_TEST_SEED=" << seed << ": " << complaint << '\n';
    INFO("SLUICE_TEST_SEED=" << seed);
    INFO((complaint.empty() ? ""
                            : "It shrinks to " + describe(shrink(program, fails, std::chrono::seconds(30)))));
    REQUIRE(complaint == "");  // NOLINT(readability-container-size-empty): this prints it
}

TEST_CASE("random programs on many threads match a serial interpreter", "[random][brief]") {
    const std::uint64_t first = chosen_number("SLUICE_TEST_SEED", 1);
    Totals totals;
    for (std::uint64_t seed = first; seed != first + scaled(6, 3); ++seed)
        check_program(seed, scaled(2500, 600), 0, totals);
    settle_every_device();
}

TEST_CASE("a failing program shrinks to the operations that matter, which are listed by name", "[random]") {
    Program program = generate_program(5, 1000, 2);
    program.operations[777].action = Action::copy_rows;
    const std::array culprits{program.operations[123].value, program.operations[777].value};
    const auto has_both = [&](const Program& shorter) {
        return std::ranges::count_if(shorter.operations, [&](const Operation& each) {
                   return each.value == culprits[0] || each.value == culprits[1];
               }) == 2;
    };
    const Program shrunk = shrink(program, has_both, patience());
    CHECK(shrunk.operations.size() == 2);
    CHECK(has_both(shrunk));
    CHECK_THAT(describe(shrunk), Catch::Matchers::ContainsSubstring(": copy_rows of "));
}

TEST_CASE("many long random programs match a serial interpreter", "[.stress]") {
    const std::uint64_t first = chosen_number("SLUICE_TEST_SEED", std::random_device()());
    const std::uint64_t wanted = chosen_number("SLUICE_TEST_COMMANDS", scaled(2'000'000, 100'000));
    const std::uint64_t length = chosen_number("SLUICE_TEST_LENGTH", scaled(100'000, 5000));
    const std::uint64_t flooding = std::min<std::uint64_t>(chosen_number("SLUICE_TEST_FLOODING", 0), 99);
    const auto end = std::chrono::steady_clock::now() +
                     std::chrono::seconds(chosen_number("SLUICE_TEST_SECONDS", 1'000'000));
    Totals totals;
    std::uint64_t seed = first;
    while (totals.commands < wanted && std::chrono::steady_clock::now() < end)
        check_program(seed++, length, flooding, totals);
    settle_every_device();
    std::cout << totals.commands << " commands in " << seed - first << " programs, from seed " << first
              << "; " << totals.cancellations_won << " cancellations won and " << totals.cancellations_lost
              << " came too late\n";
}

}  // namespace
}  // namespace sluice::test
