// The kinds of measurement that rows are made of.
#pragma once

#include "harness/pair.hpp"
#include "harness/result.hpp"
#include "lanes/team.hpp"

namespace sluice::perf {

/// Launches completed a second: every thread launches a block's worth and waits once.
Result measure_throughput(Gpu& gpu, const Work& work, int rounds = usual_rounds);

/// The same, where Sluice must beat the static graph.
Result measure_overlapping(Gpu& gpu, const Work& work);

/// The time for one thread to see 32 streams through four long kernels each.
Result measure_many_streams(Gpu& gpu);

/// Sluice's throughput beside a thousand streams that were used once, as a ratio to the same without them.
Result measure_idle_streams(Gpu& gpu, const Work& work);

/// A quantile of the time that one launch call takes, in bursts with a wait between them. The result
/// also has the distribution over all measured blocks.
Result measure_calls(Gpu& gpu, const Work& work, std::size_t burst, double fraction);

/// The median time to launch a burst and see it finished.
Result measure_trips(Gpu& gpu, const Work& work, std::size_t burst);

/// The median time of an upload, four launches, a download and a wait.
Result measure_short_trips(Gpu& gpu);

/// The times of a call and of a trip, for a caller that launches once a millisecond. It sleeps unless busy.
Result measure_sparse_calls(Gpu& gpu);
Result measure_sparse_trips(Gpu& gpu);
Result measure_sparse_trips_of_busy_thread(Gpu& gpu);
Result measure_sparse_trips_in_latency_mode(Gpu& gpu);

/// That caller's worst launch, while another thread's cudaFree waits for a long kernel.
Result measure_stall(Gpu& gpu);

Result measure_allocation(Gpu& gpu);

/// The figures are those of the direction with the worse ratio.
Result measure_pinned_copies(Gpu& gpu);
Result measure_pageable_copies(Gpu& gpu);

/// The median time to make many small uploads from pageable memory and see them finished.
Result measure_small_copies(Gpu& gpu);

/// The time per task, when one thread deals a block of them out to several streams and waits once.
Result measure_pipeline(Gpu& gpu);

/// The time per launch of one Stream::launch_many, against a loop on one stream.
Result measure_many_launches(Gpu& gpu);

/// Requests a second, when every thread waits for each of its own. Throws if cuBLAS is missing.
Result measure_server(Gpu& gpu);

/// The process's share of a core after work, with its streams open.
Result measure_idle(Gpu& gpu);

/// What starting Sluice and keeping it busy adds to the process, so Sluice must not have started yet.
Result measure_memory(Gpu& gpu);

/// One of sluice-bench-plain's works, in a process with the shim against one without.
Result measure_shim(const std::string& work, Unit unit);

/// The same for a flood on one stream, with a static graph's rate beside it.
Result measure_use(const std::string& id, int warm_ups, int blocks);
Result measure_shim_flood(const std::string& work);

/// The same for one of sluice-bench-programs's problems. The processes are started if `pair` is empty, and
/// left there for the next problem, because starting them takes longer than measuring.
Result measure_program(std::optional<Pair>& pair, const std::string& problem, Unit unit);

}  // namespace sluice::perf
