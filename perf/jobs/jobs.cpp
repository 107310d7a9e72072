#include "jobs/jobs.hpp"

#include <thread>

#include "harness/clock.hpp"
#include "harness/process.hpp"
#include "harness/statistics.hpp"
#include "jobs/twins.hpp"
#include "lanes/patience.hpp"
#include "solver/solver.hpp"
#include "tomography/pipeline.hpp"
#include "tomography/specimen.hpp"

namespace sluice::perf {
namespace {

constexpr unsigned solver_side = 128;
constexpr unsigned lines_per_frame = 1024;
constexpr std::size_t samples_per_frame = std::size_t{lines_per_frame} * tomography::samples_per_line;
/// Enough that a frame is not in the processor's nearer caches.
constexpr unsigned camera_buffers = 7;
constexpr unsigned frames_per_block = 100;
constexpr std::chrono::microseconds frame_period{2500};

Result measure_solver(Gpu& gpu, solver::Way way) {
    const solver::Problem problem(solver_side);
    const auto length = static_cast<int>(problem.sources.size());
    const std::array algebras{solver::algebra_on_gpu(length), solver::algebra_on_gpu(length)};
    const PlainSolver plain(problem, *algebras[0]);
    const solver::Solver queued(gpu.device(), problem, *algebras[1], way);
    const auto rate_of = [&](const auto& side) {
        std::vector<double> solution(problem.sources.size());
        const auto start = Clock::now();
        const int iterations = side.solve(solution);
        const double elapsed = seconds(Clock::now() - start);
        problem.check(solution);
        return iterations / elapsed;
    };
    const std::vector<Contender> contenders{{Side::plain, [&] { return rate_of(plain); }},
                                            {Side::sluice, [&] { return rate_of(queued); }}};
    return summarise(compare(gpu, contenders, usual_rounds), iteration_rate_unit);
}

/// The median microseconds of `process(buffer)`. Checking takes longer than a period, so only the last frame
/// is. `shares` gets the share of a core that the process's other threads took.
double time_frames(const auto& process, const auto& check, std::vector<double>& shares) {
    static unsigned buffer = 0;
    std::vector<std::uint64_t> samples(frames_per_block);
    const auto run_frames = [&] {
        auto due = Clock::now();
        for (std::uint64_t& sample : samples) {
            buffer = (buffer + 1) % camera_buffers;
            std::this_thread::sleep_until(due += frame_period);
            const std::uint64_t start = ticks();
            process(buffer * samples_per_frame);
            sample = ticks() - start;
        }
    };
    double callers = 0;
    const double all = CpuClock::of_process().share_during(
        [&] { callers = CpuClock::of_this_thread().share_during(run_frames); });
    shares.push_back(all - callers);
    check(tomography::Specimen(buffer));
    return microseconds(quantile(samples, 0.5));
}

Result measure_frames(Gpu& gpu, bool is_pinned) {
    const auto pinned = gpu.device().allocate_pinned<std::uint16_t>(camera_buffers * samples_per_frame);
    for (unsigned buffer = 0; buffer != camera_buffers; ++buffer)
        tomography::Specimen(buffer).expose(
            pinned.host().subspan(buffer * samples_per_frame, samples_per_frame));
    const std::vector pageable(pinned.host().begin(), pinned.host().end());
    const std::span<const std::uint16_t> memory =
        is_pinned ? std::span<const std::uint16_t>(pinned.host()) : pageable;

    const PlainTomography plain(lines_per_frame);
    std::vector<double> plain_shares;
    const auto plain_block = [&] {
        return time_frames([&](std::size_t first) { plain.process(&memory[first]); },
                           [&](const auto& specimen) { specimen.check(plain.image(), plain.statistics()); },
                           plain_shares);
    };
    const tomography::Pipeline queued(gpu.client(), lines_per_frame);
    const auto submit = [&](std::size_t first) {
        return is_pinned ? queued.stream.submit(queued.frame, pinned.subview(first, samples_per_frame))
                         : queued.stream.submit(queued.frame, memory.subspan(first, samples_per_frame));
    };
    const auto check = [&](const auto& specimen) {
        finish(queued.stream);
        std::vector<std::uint8_t> image(queued.image.size());
        tomography::Statistics statistics{};
        example::require(queued.results.fetch(std::chrono::seconds(0), image, {&statistics, 1}).has_value(),
                         "the ring is empty");
        specimen.check(image, statistics);
    };
    std::vector<double> shares;
    const auto queued_block = [&] {
        return time_frames([&](std::size_t first) { submit(first).wait(); }, check, shares);
    };
    Result result =
        summarise(compare(gpu, {{Side::plain, plain_block}, {Side::sluice, queued_block}}, few_rounds),
                  microseconds_unit);
    const double own_share = median(shares) - median(plain_shares);
    result.notes["own_threads_share"] = own_share;
    if (!is_pinned) return result;

    // As a camera's callback does, which waits for no frame.
    shares.clear();
    for (int round = 0; round != few_rounds; ++round) time_frames(submit, check, shares);
    const double unawaited_share = median(shares) - median(plain_shares);
    result.notes["own_threads_share_unawaited"] = unawaited_share;
    result.require("<10% core", std::max(own_share, unawaited_share) < 0.1);
    return result;
}

}  // namespace

std::vector<Row> job_rows() {
    return {
        {"solver_borrow", "conjugate gradients, with four borrowings for cuBLAS and CUB an iteration", 0.95,
         [](Gpu& gpu) { return measure_solver(gpu, solver::Way::borrowing); }, Goal{1.2}},
        {"solver_call", "the same with queued functions", 0.85,
         [](Gpu& gpu) { return measure_solver(gpu, solver::Way::queued_function); }, Goal{1.2}},
        {"frame_pinned", "4 MB frames at 400 Hz, with an FFT: time to a 1 MB result", 0.98,
         [](Gpu& gpu) { return measure_frames(gpu, true); }, Goal{1.1}},
        {"frame_pageable", "the same from pageable arrays", 1.5,
         [](Gpu& gpu) { return measure_frames(gpu, false); }, Goal{2.5}},
    };
}

}  // namespace sluice::perf
