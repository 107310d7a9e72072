#include "rows/rows.hpp"

#include "harness/process.hpp"
#include "jobs/jobs.hpp"
#include "lanes/references.hpp"
#include "rows/measurements.hpp"

namespace sluice::perf {
namespace {

using Measure = std::function<Result(Gpu&)>;

constexpr std::size_t burst = 32;

constexpr std::size_t cycle_graph_length = static_graph_length - static_graph_length % shaped_kernel_count;

/// A block is at least twice what a stream holds by default, so back-pressure is part of the figure.
Work flood(Script script, std::size_t threads, std::size_t length = static_graph_length) {
    return {.script = std::move(script),
            .threads = threads,
            .launches = length * (threads == 1 ? 64 : 32),
            .slow_references = true,
            .graph_length = length};
}

Measure throughput(const Work& work, int rounds = usual_rounds) {
    return [=](Gpu& gpu) { return measure_throughput(gpu, work, rounds); };
}

Measure calls(std::size_t threads, double fraction) {
    const Work work{.threads = threads, .launches = 128 * burst, .slow_references = true};
    return [=](Gpu& gpu) { return measure_calls(gpu, work, burst, fraction); };
}

Measure trips(const Script& script, std::size_t length, std::size_t count) {
    const Work work{
        .script = script, .launches = length * count, .slow_references = true, .graph_length = length};
    return [=](Gpu& gpu) { return measure_trips(gpu, work, length); };
}

Row shim(const std::string& work, const char* description, double least_ratio, Unit unit, Goal goal) {
    return {"shim_" + work, description, least_ratio, [=](Gpu&) { return measure_shim(work, unit); }, goal};
}

Row shim_flood(const std::string& work, const char* description) {
    return {"shim_" + work, description, 3, [=](Gpu&) { return measure_shim_flood(work); },
            Goal{0.99, Side::static_graph}};
}

void add_length_rows(std::vector<Row>& rows) {
    // A block takes about 20 ms, and a plain launch about 4 microseconds however short its kernel.
    constexpr unsigned block_microseconds = 20'000;
    for (const unsigned length : {1U, 2U, 3U, 5U, 10U, 20U, 50U, 200U}) {
        const std::string count = std::to_string(length);
        const Work work{.script = lasting(static_cast<std::uint8_t>(length)),
                        .launches = block_microseconds / std::max(length, 4U)};
        rows.push_back({"length_" + count, "kernels of this many microseconds on one stream: " + count,
                        std::nullopt, throughput(work, few_rounds), std::nullopt,
                        Position{"kernel_us", length}});
    }
}

void add_use_rows(std::vector<Row>& rows) {
    const auto add = [&](const char* id, const char* description, double must, double goal) {
        rows.push_back({id, description, must, [id](Gpu&) { return measure_use(id, 1, 3); }, Goal{goal}});
    };
    rows.push_back({"use_first", "a process's first 100 launches and a read", 0.8,
                    [](Gpu&) { return measure_use("use_first", 0, 1); }, Goal{1}});
    add("use_streams", "32 streams of four 1 ms kernels, round robin", 0.95, 1);
    add("use_one_core", "on one core: 50 launches, then polling a mapped flag", 0.95, 1);
    add("use_gaps", "caller's time in a launch, with 150 us of other work between", 1, 10);
    add("use_scratch", "cudaMallocAsync, a fill, two kernels, cudaFreeAsync", 0.95, 2.5);
    add("use_checked", "cudaDeviceSynchronize after each launch", 1.05, 1.25);
    add("use_flag", "4 bytes up, two kernels, 4 bytes down", 1.6, 2.2);
    add("use_constant", "cudaMemcpyToSymbol, cudaMemset, two kernels", 1.3, 1.8);
    add("use_swap", "two kernels, then a cudaMemcpy within the device", 2, 3.2);
    add("use_blas", "cuBLAS scale, axpy, and a dot product for the host", 1.2, 1.9);
    add("use_malloc", "cudaMalloc 4 MB, 64 KB up, a kernel, 64 KB down, cudaFree", 2.3, 4);
    add("use_thrust", "make a 2 MB device_vector, fill, scan and reduce it", 1.6, 3);
    add("use_big", "32 MB of pageable memory each way around a kernel", 2.2, 4);
    add("use_fork", "two streams fork, run three kernels each, and join for one more", 2, 3.4);
    add("use_per_thread", "a flood on cudaStreamPerThread", 2.3, 3);
    add("use_own_context", "a flood in a context from cuCtxCreate", 2.3, 3);
    add("use_cluster", "a flood of cluster launches", 2, 3);
}

void add_program_rows(std::vector<Row>& rows) {
    const auto pair = std::make_shared<std::optional<Pair>>();
    const auto add = [&](const std::string& name, const char* description, Unit unit, unsigned side) {
        const std::string count = std::to_string(side);
        rows.push_back({name + "_" + count, description + (", on a grid of this side: " + count), 0.93,
                        [=](Gpu&) { return measure_program(*pair, name + " " + count, unit); }, std::nullopt,
                        Position{"grid_side", side}});
    };
    for (const unsigned side : {32U, 128U, 256U, 512U, 1024U, 2048U}) {
        add("cg", "an unmodified conjugate-gradient solver", iteration_rate_unit, side);
    }
    for (const unsigned side : {128U, 256U, 512U, 1024U, 2048U, 4096U}) {
        add("stencil", "an unmodified wave-equation stepper", step_rate_unit, side);
    }
}

}  // namespace

std::vector<Row> all_rows() {
    std::vector<Row> rows{
        {"memory", "Sluice's own host and device memory for 8 busy streams", {}, measure_memory},
        {"call_1", "caller's time per launch, p50; bursts of 32", 20, calls(1, 0.5), Goal{50}},
        {"call_8_p99", "the same at p99, 8 threads", 30, calls(8, 0.99), Goal{100}},
        {"flood_1", "tiny kernels completed a second, arguments changing", 3.3,
         throughput(flood(changing(), 1)), Goal{0.97, Side::static_graph}},
        {"flood_8", "the same on 8 threads and streams", 2.5, throughput(flood(changing(), 8)), Goal{6}},
        {"repeat_8", "the same, arguments unchanged", 4.5, throughput(flood(unchanging(), 8)), Goal{7.5}},
        {"loop_1", "a cycle of 23 kernels and shapes; one argument changes", 3,
         throughput(flood(cycle(), 1, cycle_graph_length)), Goal{5}},
        {"mixed_1", "kernel, shape and arguments all random", 1.5, throughput(flood(mixed(), 1)), Goal{2.2}},
        {"overlap_1",
         "flood_1 with kernels that await the one before",
         {},
         [](Gpu& gpu) { return measure_overlapping(gpu, flood(changing(awaiting_kernel), 1)); },
         Goal{1.3, Side::static_graph}},
        {"trip_1", "one launch, then wait", 1.1, trips(changing(), 1, 1000), Goal{1.5}},
        {"trip_4", "a small upload, four launches, a small download, then wait", 1.7, measure_short_trips,
         Goal{2.5}},
        {"trip_32", "32 launches, then wait", 2.3, trips(changing(), burst, 200), Goal{4}},
        {"trip_32_repeat", "the same 32 each time", {}, trips(repeating(changing(), burst), burst, 200)},
        {"heavy", "1 ms kernels", 0.99,
         throughput({.script = changing(spin_1ms_kernel), .launches = 200}, few_rounds), Goal{1}},
        {"streams_32", "32 streams of four 1 ms kernels, round robin", 0.95, measure_many_streams, Goal{1}},
        {"sparse_call", "one launch a millisecond: caller's time", 3.5, measure_sparse_calls, Goal{20}},
        {"sparse_trip", "the same: round trip", 0.95, measure_sparse_trips, Goal{3}},
        {"sparse_trip_busy", "the same from a thread that does not sleep", 0.95,
         measure_sparse_trips_of_busy_thread},
        {"sparse_trip_latency", "sparse_trip in latency mode", 1.1, measure_sparse_trips_in_latency_mode,
         Goal{3}},
        {"stall", "worst launch call while cudaFree waits for a 100 ms kernel", 2000, measure_stall,
         Goal{20000}},
        {"alloc", "allocate and free 4 MB on a stream in use", 100, measure_allocation, Goal{300}},
        {"copy_pinned", "16 MB each way, pinned", 0.96, measure_pinned_copies, Goal{1}},
        {"copy_pageable", "16 MB each way, pageable", 2, measure_pageable_copies, Goal{3}},
        {"idle", "the process's share of a core after work", {}, measure_idle},
        {"idle_streams", "flood_1 beside 1,000 idle streams, against the same without", 0.9,
         [](Gpu& gpu) { return measure_idle_streams(gpu, flood(changing(), 1)); }},
        shim("call_1", "an unmodified program: caller's time per <<<>>>", 8, microseconds_unit, Goal{25}),
        shim_flood("flood_1", "an unmodified program: as flood_1"),
        shim_flood("flood_1_legacy", "the same on the default stream"),
        shim("flood_8", "an unmodified program: as flood_8", 2, launch_rate_unit, Goal{4}),
        shim("flood_8_create", "the same on streams from cudaStreamCreate", 2, launch_rate_unit, Goal{4}),
        shim("trip_1", "an unmodified program: launch, synchronize, repeat", 0.95, microseconds_unit,
             Goal{1.3}),
        shim("heavy", "an unmodified program: 1 ms kernels", 0.98, launch_rate_unit, Goal{1.01}),
    };
    for (const unsigned threads : {1U, 2U, 4U, 8U, 12U, 16U}) {
        const std::string count = std::to_string(threads);
        rows.push_back({"sweep_" + count, "a flood with this many threads and streams: " + count,
                        std::nullopt, throughput(flood(changing(), threads), few_rounds), std::nullopt,
                        Position{"threads", threads}});
    }
    add_length_rows(rows);
    // Last in this process, because cuBLAS stays in it, with whatever it has started, once server has loaded
    // it.
    rows.insert(rows.end(),
                {
                    {"copy_small", "256 scattered uploads of 256 bytes, then wait", 5, measure_small_copies,
                     Goal{12}},
                    {"pipeline", "upload 5 KB, 4 kernels, download, on 8 channels: time a task", 2.2,
                     measure_pipeline, Goal{4}},
                    {"many_small", "160,000 independent one-block launches, against a host loop", 6,
                     measure_many_launches, Goal{16}},
                    {"server", "32 threads: upload, kernel, cuBLAS on a borrowed stream, download", 0.95,
                     measure_server, Goal{1.5}},
                });
#ifdef SLUICE_HAS_JOBS
    std::ranges::move(job_rows(), std::back_inserter(rows));
#endif
    add_use_rows(rows);
    // Their processes stay until the end, so no other row may follow.
    add_program_rows(rows);
    return rows;
}

Result run_row(const Row& row, Gpu& gpu) {
    feed_watchdog();
    Result result;
    try {
        result = row.measure(gpu);
        if (row.least_ratio) result.require_ratio(*row.least_ratio);
        result.goal = row.goal;
        result.position = row.position;
    } catch (const std::exception& error) {
        result.error = error.what();
        cudaGetLastError();  // or the next row would take this failure for one of its launches
    }
    result.id = row.id;
    return result;
}

}  // namespace sluice::perf
