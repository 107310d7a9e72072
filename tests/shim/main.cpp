// Runs the scenarios named, in order. "all" is every one that another can follow, and --list names those.
// --list-own names the scenarios of this program alone.
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "scenario.hpp"

namespace {

using sluice::test::Scenario;

constexpr int usage_status = 2;
constexpr int skipped_status = 77;

std::vector<Scenario> named(std::string_view name) {
    std::vector<Scenario> chosen;
    for (const auto& group : {sluice::test::common_scenarios(), sluice::test::own_scenarios()}) {
        for (const Scenario& scenario : group) {
            if (scenario.name == name || (name == "all" && scenario.part_of_all)) chosen.push_back(scenario);
        }
    }
    return chosen;
}

/// By default the shim queues none of a process's first calls, and a short scenario would be over by then.
void warm_up() {
    sluice::test::Busy busy;
    // The last of these are too few to count for the scenario.
    for (const int launches : {260, 16}) {
        busy.tally.advance(busy.stream, launches);
        busy.tally.check(busy.stream);
    }
}

void print_name(const Scenario& scenario) {
    std::printf("%.*s\n", static_cast<int>(scenario.name.size()), scenario.name.data());
    std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
    const std::vector<std::string_view> names(argv + 1, argv + argc);
    if (names.empty()) {
        std::fprintf(stderr, "usage: %s --list | --list-own | all | SCENARIO...\n", argv[0]);
        return usage_status;
    }
    if (names.front() == "--list") {
        for (const Scenario& scenario : named("all")) print_name(scenario);
        return 0;
    }
    if (names.front() == "--list-own") {
        for (const Scenario& scenario : sluice::test::own_scenarios()) print_name(scenario);
        return 0;
    }
    if (!sluice::test::open_device()) return skipped_status;
    if (std::getenv("SLUICE_TEST_WARM") != nullptr)
        warm_up();  // NOLINT(concurrency-mt-unsafe): never set here
    for (const std::string_view name : names) {
        const std::vector<Scenario> scenarios = named(name);
        sluice::test::expect(!scenarios.empty(), "every argument names a scenario");
        for (const Scenario& scenario : scenarios) {
            print_name(scenario);
            scenario.run();
        }
    }
    std::puts("done");
    return 0;
}
