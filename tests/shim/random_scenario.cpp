// Seeded random programs against a serial interpreter. SLUICE_TEST_SEED sets the first seed, and
// SLUICE_TEST_PROGRAMS how many programs the long run makes.
#include <algorithm>
#include <cstdio>

#include "random_runner.hpp"
#include "scenario.hpp"
#include "support/chosen_number.hpp"
#include "support/shrink.hpp"

namespace sluice::test {
namespace {

bool differs_from_model(const random_calls::Program& program) {
    return run_on_threads(program) != interpret_serially(program);
}

void check_random_programs(std::uint64_t count, std::size_t length, bool is_alone = false) {
    const auto devices = static_cast<std::size_t>(is_alone ? 0 : open_devices(most_devices));
    const std::uint64_t first = chosen_number("SLUICE_TEST_SEED", 1);
    for (std::uint64_t seed = first; seed != first + count; ++seed) {
        // Shown first, in case the program crashes or hangs.
        show("SLUICE_TEST_SEED", static_cast<long long>(seed));
        std::fflush(stdout);
        const random_calls::Program program = random_calls::generate(seed, length, devices);
        const bool differs = differs_from_model(program);
        if (differs) {
            const std::string shrunk =
                describe(shrink(program, differs_from_model, std::chrono::seconds(15)));
            std::fprintf(stderr, "It shrinks to %s", shrunk.c_str());
        }
        expect(!differs, "every download is as modelled");
    }
}

}  // namespace

void random_programs_match_their_model() { check_random_programs(3, 600); }

void random_programs_on_one_stream_match_their_model() {
    check_random_programs(chosen_number("SLUICE_TEST_PROGRAMS", 3), 1000, true);
}

void long_random_programs_match_their_model() {
    check_random_programs(chosen_number("SLUICE_TEST_PROGRAMS", 20), 5000);
}

}  // namespace sluice::test
