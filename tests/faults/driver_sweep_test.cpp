// Fails each driver call in turn, from the start of the workers to their end, while two clients work.
#include <deque>
#include <iostream>

#include "catch.hpp"
#include "entry_points.hpp"
#include "tap.hpp"
#include "two_clients.hpp"

namespace sluice::test {
namespace {

#define SLUICE_TEST_NAME(member, name, version) #name,
constexpr std::array swept_functions{SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_TEST_NAME)};

/// How many calls there were, if that was too few for the fault to happen.
std::optional<std::uint64_t> try_with_fault(std::string_view function, std::uint64_t nth) {
    CAPTURE(function, nth);
    const tap::Count calls(function);
    const tap::Failure fault(function, CUDA_ERROR_UNKNOWN, nth);
    const std::vector<Outcome> failures = run_two_clients(function);
    if (!fault.happened()) {
        CHECK(failures.empty());
        return calls.total();
    }

    // Of all that is given back, only registered memory has an owner who must know that it was not.
    if (function == "cuMemHostUnregister" && nth == 1) CHECK(failures.size() == 1);
    CHECK(failures.size() <= 1);
    for (const Outcome& failure : failures) {
        CAPTURE(failure);
        CHECK(failure.message.find("CUDA_ERROR_UNKNOWN") != std::string::npos);
    }
    return std::nullopt;
}

/// How often the workers poll, and how they batch, differs from run to run.
void check_with_fault(std::string_view function, std::uint64_t nth) {
    CAPTURE(function, nth);
    std::optional<std::uint64_t> too_few = nth;
    for (int run = 0; run != 100 && too_few; ++run)
        too_few = try_with_fault(function, std::max<std::uint64_t>(*too_few, 1));
    const bool fault_happened = !too_few;
    CHECK(fault_happened);
}

void sweep_driver(std::uint64_t most_per_function) {
    // The calls that each of several runs makes.
    std::vector<std::uint64_t> totals(swept_functions.size(), UINT64_MAX);
    for (int run = 0; run != 4; ++run) {
        std::deque<tap::Count> counts;
        for (const char* function : swept_functions) counts.emplace_back(function);
        REQUIRE(run_two_clients().empty());
        for (std::size_t index = 0; index != totals.size(); ++index)
            totals[index] = std::min(totals[index], counts[index].total());
    }

    std::uint64_t runs = 0;
    for (std::size_t index = 0; index != totals.size(); ++index) {
        const std::uint64_t tries = std::min(totals[index], most_per_function);
        for (std::uint64_t made = 0; made != tries; ++made, ++runs)
            check_with_fault(swept_functions.at(index), 1 + made * totals[index] / tries);
    }
    std::cout << "failed " << runs << " calls in turn\n";
}

TEST_CASE("a sample of driver calls each fail one client at most, by name, and leak nothing") {
    sweep_driver(scaled(4, 1));
}

// Only a worker's polling makes more calls of one function than this.
TEST_CASE("so does every driver call", "[.stress]") { sweep_driver(500); }

}  // namespace
}  // namespace sluice::test
