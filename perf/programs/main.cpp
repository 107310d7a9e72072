// sluice-bench-programs: the whole programs that sluice-bench runs with and without the shim.
//
// It answers each line that it reads with one. To "cg SIDE", "stencil SIDE" or a use_ row's id it sets that
// problem up, and says whether the shim is active. To an empty line it plays a block, and gives the
// iterations or steps a second. A failure, a wrong result included, is written in place of either.
#include <iostream>
#include <sstream>
#include <string>

#include "harness/clock.hpp"
#include "harness/greeting.hpp"
#include "programs/program.hpp"

namespace sluice::perf {
namespace {

// The matrix's entries are counted in an int.
constexpr int most_side = 16'384;

std::unique_ptr<Program> make_program(const std::string& request) {
    if (auto use = make_use_program(request)) return use;
    std::string name;
    int side = 0;
    std::istringstream(request) >> name >> side;
    if (side > 0 && side <= most_side && side % tile_side == 0) {
        if (name == "cg") return make_poisson_program(side);
        if (name == "stencil") return make_wave_program(side);
    }
    throw std::runtime_error("there is no problem '" + request + "': name cg or stencil, and a multiple of " +
                             std::to_string(tile_side) + " up to " + std::to_string(most_side));
}

double checked_rate(Program& program) {
    const auto start = Clock::now();
    const int count = program.run();
    const double elapsed = program.take_own_seconds().value_or(seconds(Clock::now() - start));
    program.check();
    return count / elapsed;
}

std::string answer(const std::string& request, std::unique_ptr<Program>& program) {
    if (request.empty()) return program ? std::to_string(checked_rate(*program)) : "no problem is set up";
    program.reset();
    program = make_program(request);
    return greeting();
}

}  // namespace
}  // namespace sluice::perf

int main() {
    std::unique_ptr<sluice::perf::Program> program;
    std::cout << std::unitbuf;
    for (std::string request; std::getline(std::cin, request);) {
        try {
            std::cout << sluice::perf::answer(request, program) + '\n';
        } catch (const std::exception& error) {
            std::cout << error.what() << '\n';
        }
    }
}
