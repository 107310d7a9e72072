// Seeded random programs against a serial interpreter. SLUICE_TEST_SEED sets the first seed, and
// SLUICE_TEST_COMMANDS how many commands the long run makes.
#include <iostream>
#include <random>

#include "catch.hpp"
#include "random_program.hpp"
#include "support/backend.hpp"
#include "support/outcome.hpp"

namespace sluice::test {
namespace {

std::uint64_t number_in(const char* name, std::uint64_t usual) {
    const std::string chosen = variable(name);
    return chosen.empty() ? usual : std::stoull(chosen);
}

// Empty if the program gave the serial result.
std::string complaint_about(const Program& program, std::uint64_t& commands) try {
    const Observations expected = interpret_serially(program);
    const Observations actual = run_on_threads(program, commands);
    if (actual == expected) return {};
    const auto wrong = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first;
    return "observation " + std::to_string(wrong - actual.begin()) + " is wrong";
} catch (const std::exception& error) {
    return error.what();
}

void check_program(std::uint64_t seed, std::size_t length, std::uint64_t& commands) {
    const auto devices = static_cast<std::size_t>(std::min(driver_info().device_count, 4));
    const Program program = generate_program(seed, length, devices);
    const std::string complaint = complaint_about(program, commands);
    // A race need not show on every run.
    const auto fails = [&](const Program& shorter) {
        return !complaint_about(shorter, commands).empty() || !complaint_about(shorter, commands).empty();
    };
    INFO("SLUICE_TEST_SEED=" << seed);
    INFO((complaint.empty() ? ""
                            : "It shrinks to " + describe(shrink(program, fails, std::chrono::seconds(30)))));
    REQUIRE(complaint == "");  // NOLINT(readability-container-size-empty): this prints it
}

TEST_CASE("random programs on many threads match a serial interpreter", "[random][brief]") {
    const std::uint64_t first = number_in("SLUICE_TEST_SEED", 1);
    std::uint64_t commands = 0;
    for (std::uint64_t seed = first; seed != first + scaled(6, 3); ++seed)
        check_program(seed, scaled(2500, 600), commands);
}

TEST_CASE("a failing program shrinks to the operations that matter", "[random]") {
    const Program program = generate_program(5, 1000, 2);
    const std::array culprits{program.operations[123].value, program.operations[777].value};
    const auto has_both = [&](const Program& shorter) {
        return std::ranges::count_if(shorter.operations, [&](const Operation& each) {
                   return each.value == culprits[0] || each.value == culprits[1];
               }) == 2;
    };
    const Program shrunk = shrink(program, has_both, patience());
    CHECK(shrunk.operations.size() == 2);
    CHECK(has_both(shrunk));
}

TEST_CASE("many long random programs match a serial interpreter", "[.stress]") {
    const std::uint64_t first = number_in("SLUICE_TEST_SEED", std::random_device()());
    const std::uint64_t wanted = number_in("SLUICE_TEST_COMMANDS", scaled(2'000'000, 100'000));
    std::uint64_t commands = 0;
    std::uint64_t seed = first;
    while (commands < wanted) check_program(seed++, scaled(20'000, 5000), commands);
    std::cout << commands << " commands in " << seed - first << " programs, from seed " << first << '\n';
}

}  // namespace
}  // namespace sluice::test
