// The solver split over processes, each with a band of the grid's rows:
//
//     mpirun -n 2 example-ranks
//
// Sums go through NCCL, as queued functions, if it takes these ranks. Otherwise they go through MPI.
#include <mpi.h>

#include "algebra_on_host.hpp"
#include "nccl.hpp"
#include "solver.hpp"

namespace {

using namespace solver;
using AddUp = decltype(Share::add_up);

bool holds_on_all_ranks(bool holds) {
    int all = holds ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return all != 0;
}

/// Empty if NCCL is missing, or refuses, as it does two ranks on one GPU. Needs the device's context current.
AddUp through_nccl(int rank, int ranks) {
    using namespace example::nccl;
    void* const library = example::is_on_host() ? nullptr : load();
    UniqueId id{};
    if (!holds_on_all_ranks(library != nullptr &&
                            (rank != 0 || example::find<GetUniqueId>(library, "ncclGetUniqueId")(&id) == 0)))
        return {};
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    Communicator communicator = nullptr;
    if (!holds_on_all_ranks(
            example::find<InitRank>(library, "ncclCommInitRank")(&communicator, ranks, id, rank) == 0))
        return {};
    const example::Owner owner =
        example::own(communicator, example::find<Destroy>(library, "ncclCommDestroy"));
    AllReduce* const all_reduce = example::find<AllReduce>(library, "ncclAllReduce");
    return [=](const sluice::Stream& stream, const sluice::BufferView<double>& values) {
        stream.call([all_reduce, communicator, owner, values](sluice::RawStream raw) {
            example::require(
                all_reduce(values.data(), values.data(), values.size(), float64, sum, communicator, raw) == 0,
                "ncclAllReduce failed");
        });
    };
}

void through_mpi(const sluice::Stream& stream, const sluice::BufferView<double>& values) {
    std::vector<double> on_host(values.size());
    stream.download(on_host, values).wait();
    MPI_Allreduce(MPI_IN_PLACE, on_host.data(), static_cast<int>(on_host.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    stream.upload(values, on_host);
}

/// Among the ranks of this machine.
int local_rank() {
    MPI_Comm machine{};
    int rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_free(&machine);
    return rank;
}

void solve_together() {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const Problem problem(example::is_on_host() ? 32 : 128);
    example::require(problem.side % static_cast<unsigned>(ranks) == 0,
                     "the number of ranks must divide " + std::to_string(problem.side));
    const int length = static_cast<int>(problem.sources.size()) / ranks;

    const sluice::Client client;
    const sluice::Device device = client.device(local_rank() % sluice::driver_info().device_count);
    const example::Owner context = example::enter_context(device);
    const std::unique_ptr<Algebra> algebra = make_algebra(length);
    const AddUp by_nccl = through_nccl(rank, ranks);
    const Share share{static_cast<unsigned>(rank), static_cast<unsigned>(ranks),
                      by_nccl ? by_nccl : through_mpi};

    std::vector<double> rows(static_cast<std::size_t>(length));
    const int iterations = Solver(device, problem, *algebra, Way::borrowing, share).solve(rows);
    std::vector<double> solution(problem.sources.size());
    MPI_Gather(rows.data(), length, MPI_DOUBLE, solution.data(), length, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (rank != 0) return;
    problem.check(solution);
    std::cout << "Solved in " << iterations << " iterations on " << ranks << " ranks, through "
              << (by_nccl ? "NCCL" : "MPI") << ".\n";
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    // The other ranks would wait for one that has failed.
    if (const int status = example::run(solve_together); status != 0) MPI_Abort(MPI_COMM_WORLD, status);
    return MPI_Finalize();
}
