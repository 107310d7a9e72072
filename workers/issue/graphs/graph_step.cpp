#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

/// A batch ends after this many launches, and sooner on a small stream, whose room returns batch by batch. A
/// graph that is patched again at once is still in cache, and a signal after one costs 6 microseconds.
constexpr std::uint32_t most_launches_per_batch = 512;

/// A burst on a stream with next to nothing on the GPU opens with a graph this short, which runs while the
/// rest is patched. That takes an eighth off a round trip of 32 launches.
constexpr std::size_t opening_length = 10;
constexpr std::uint32_t cost_of_lone_launch = 2;

constexpr Duration shortest_node = std::chrono::nanoseconds(800);

/// Fewer would save less than ending the graph after them costs.
constexpr std::ptrdiff_t least_of_one_mode = 32;

bool is_forced(const BatchBuilder& builder) {
    return builder.timeline.options.batching == BatchingMode::force;
}

/// Whether the run is all that its thread submits before it waits.
bool is_short_run(const BatchBuilder& builder) {
    const IssueRight& right = builder.timeline.right;
    if (builder.timeline.options.foreign) return *right.promised_until != Time();
    if (builder.issuing != Issuing::by_worker) return *right.attended_at != Time();
    // The worker is warm even where a thread comes only now and then.
    const IssueState& state = builder.state;
    const std::uint64_t end = state.next + right.trip_length;
    return state.next <= right.awaited + 1 && right.trip_length <= longest_short_trip &&
           state.backlog.find(end - 1) != nullptr && state.backlog.find(end) == nullptr;
}

bool is_lone_flood(const BatchBuilder& builder) {
    return !builder.resources.is_crowded && !is_forced(builder) &&
           builder.state.backlog.find(builder.state.next + ir::max_run_length) != nullptr;
}

std::size_t look_ahead(const BatchBuilder& builder, const GraphCache& cache) {
    const IssueState& state = builder.state;
    if (is_forced(builder)) return ir::max_run_length;
    // Of an application's stream, only how long it has had no graph is known.
    const bool is_starving = builder.timeline.options.foreign
                                 ? builder.is_blank() && has_passed(cache.busy_until)
                                 : state.cost + builder.batch.cost <= cost_of_lone_launch;
    const auto has_more_than = [&](std::size_t count) {
        return state.backlog.find(state.next + count) != nullptr;
    };
    if (is_starving && cache.patches_much && has_more_than(2 * opening_length) &&
        !has_more_than(ir::usual_graph_length)) {
        return opening_length;
    }
    return std::max(cache.look_ahead, is_lone_flood(builder) ? ir::max_graph_length : 0);
}

/// A node keeps its attributes and its kind of edge, so a run that mixes them fits a graph only if it comes
/// again. Of one that does not, this gives the leading launches of one mode, or else those with no
/// attributes, made ordinary.
ir::Run without_mixed_modes(GraphCache& cache, std::span<const ir::Launch*> run) {
    const auto other = std::ranges::find_if(
        run, [&](const ir::Launch* each) { return each->shape.mode != run[0]->shape.mode; });
    if (other == run.end() || 2 * ir::period(run) <= run.size()) return run;
    if (other - run.begin() >= least_of_one_mode) return {run.begin(), other};
    cache.stand_ins.resize(ir::max_run_length);
    for (std::size_t index = 0; index != run.size(); ++index) {
        if (run[index]->shape.has_attributes()) return run.first(index);
        if (!run[index]->shape.overlaps()) continue;
        ir::Launch& stand_in = cache.stand_ins[index] = *run[index];
        stand_in.shape.mode = 0;
        run[index] = &stand_in;
    }
    return run;
}

std::span<const ir::Launch*> gather(const BatchBuilder& builder, const GraphCache& cache,
                                    std::span<const ir::Launch*> launches) {
    const std::size_t most =
        std::min<std::uint64_t>(look_ahead(builder, cache), builder.skip_from - builder.state.next);
    std::size_t count = 0;
    for (; count < most; ++count) {
        const Entry* entry = builder.state.backlog.find(builder.state.next + count);
        const auto* launch = entry != nullptr ? std::get_if<ir::Launch>(&entry->command) : nullptr;
        if (launch == nullptr || !ir::fits_a_graph(*launch)) break;
        prefetch_entry<platform::prefetch_for_read>(*entry, 12);
        launches[count] = launch;
    }
    return launches.first(count);
}

std::optional<Then> launch_graph(BatchBuilder& builder, GraphCache& cache, std::size_t index, ir::Run run) {
    Graph& graph = *cache.graphs[index];
    const std::size_t length = graph.nodes().size();
    if (!builder.claim(length)) return Then::go_on;
    const Graph::Issued issued = graph.issue(builder.driver, run, builder.timeline.stream);
    if (issued.result != CUDA_SUCCESS) {
        // Issued one by one, each launch gets its own verdict.
        builder.resources.note(issued.result);
        builder.resources.graphs.evict(cache, index);
        return std::nullopt;
    }
    graph.last_used = Clock::now();
    cache.busy_until = graph.last_used + static_cast<Duration::rep>(length) * shortest_node;
    cache.evidence.age(length);
    cache.patches_much = 2 * issued.patched > length - issued.copies;
    builder.timeline.counters.chains += 1;
    builder.timeline.counters.batched += length - issued.copies;
    builder.timeline.counters.batched_copies += issued.copies;
    builder.timeline.counters.patched += issued.patched;
    builder.batch.cost += issued.cost;
    const std::uint32_t most = std::min(most_launches_per_batch, builder.timeline.options.capacity / 8);
    const bool ends_batch = builder.state.next - builder.first + length >= most;
    return builder.advance(ends_batch ? Then::stop : Then::go_on, length);
}

void consider(BatchBuilder& builder, GraphCache& cache, ir::Run run, const ir::Candidate& candidate) {
    if (cache.building > 0 || !cache.evidence.add(candidate)) return;
    builder.resources.graphs.build(
        builder.state.graphs, ir::nodes_for(candidate, run), is_forced(builder),
        [timeline = builder.timeline.shared_from_this()] { timeline->counters.chains_built += 1; });
}

std::optional<Then> step_whole(BatchBuilder& builder, GraphCache& cache, ir::Run run) {
    // A lone launch gains only if a wait follows, or a loan. Among many threads a graph holds the driver's
    // lock for longer.
    const Entry* const follower = builder.state.backlog.find(builder.state.next + 1);
    const bool precedes_loan = follower != nullptr && std::holds_alternative<ir::Lend>(follower->command) &&
                               builder.issuing == Issuing::by_caller;
    if (run.empty() || (run.size() == 1 && follower != nullptr && !precedes_loan)) return std::nullopt;
    cache.has_whole_runs = true;
    const ir::Plan plan = ir::plan_whole(run, cache.nodes);
    if (plan.graph) return launch_graph(builder, cache, *plan.graph, run);
    if (!std::exchange(cache.was_refused, false)) consider(builder, cache, run, plan.candidates[0]);
    builder.state.unbatched_through = builder.state.next + run.size() - 1;
    return std::nullopt;
}

}  // namespace

std::optional<Then> step_by_graph(BatchBuilder& builder) {
    const bool is_whole = is_short_run(builder) && !is_forced(builder);
    if (builder.timeline.options.batching == BatchingMode::off ||
        builder.state.next <= builder.state.unbatched_through ||
        (!is_whole && builder.state.backlog.find(builder.state.next + 1) == nullptr))
        return std::nullopt;
    GraphStore& store = builder.resources.graphs;
    if (!builder.state.graphs) builder.state.graphs = store.new_cache();
    GraphCache& cache = *builder.state.graphs;
    const std::lock_guard lock(cache.mutex);
    std::array<const ir::Launch*, ir::max_run_length> launches;
    const std::span gathered = gather(builder, cache, launches);
    if (is_whole && gathered.size() <= ir::usual_graph_length) return step_whole(builder, cache, gathered);
    const ir::Run run = without_mixed_modes(cache, gathered);
    if (run.size() < 2) return std::nullopt;
    if (std::exchange(cache.was_refused, false)) return std::nullopt;

    ir::Plan plan = is_forced(builder) ? ir::plan_forced(run, cache.nodes) : ir::plan(run, cache.nodes);
    if (plan.candidates[0].length == 0 && is_lone_flood(builder))
        plan.candidates[0] = ir::longer_candidate(plan, run, cache.nodes);
    cache.look_ahead = plan.is_ideal && ir::are_interchangeable(run)
                           ? std::max(cache.nodes[*plan.graph].size(), ir::usual_graph_length)
                           : ir::max_run_length;
    // Making room for a build moves the graphs, so the planned one goes first.
    std::optional<Then> then = is_forced(builder) ? std::optional(Then::stop) : std::nullopt;
    if (plan.graph) then = launch_graph(builder, cache, *plan.graph, run);
    for (const ir::Candidate& candidate : plan.candidates) consider(builder, cache, run, candidate);
    return then;
}

}  // namespace sluice
