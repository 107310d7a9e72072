// A solver that calls cuBLAS and CUB between its own kernels, in each of the two ways. sluice-bench times
// both beside a plain CUDA one.
#include "solver.hpp"

#include "algebra_on_host.hpp"

namespace {

using namespace solver;

void solve_both_ways() {
    const Problem problem(example::is_on_host() ? 32 : 128);
    const sluice::Client client;
    const sluice::Device device = client.device(0);
    const example::Owner context = example::enter_context(device);
    const std::unique_ptr<Algebra> algebra = make_algebra(static_cast<int>(problem.sources.size()));
    for (const Way way : {Way::borrowing, Way::queued_function}) {
        std::vector<double> solution(problem.sources.size());
        const int iterations = Solver(device, problem, *algebra, way).solve(solution);
        problem.check(solution);
        std::cout << "Solved in " << iterations << " iterations, with "
                  << (way == Way::borrowing ? "borrowings" : "queued functions") << ".\n";
    }
}

}  // namespace

int main() { return example::run(solve_both_ways); }
