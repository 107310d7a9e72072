#include "workers/issue/graphs/graph_step.hpp"

namespace sluice {
namespace {

/// A batch ends after this many launches, and sooner on a small stream, whose room returns batch by batch. A
/// chain that is patched again at once is still in cache, and a signal after one costs 6 microseconds.
constexpr std::uint32_t most_launches_per_batch = 512;

/// A burst on a stream with next to nothing on the GPU opens with a chain this short, which runs while the
/// rest is patched. That takes an eighth off a round trip of 32 launches.
constexpr std::size_t opening_length = 10;
constexpr std::uint32_t cost_of_lone_launch = 2;

constexpr Duration shortest_node = std::chrono::nanoseconds(800);

/// More copies in a row are cheaper as blocks of one launch than as nodes.
constexpr std::size_t most_riders_in_a_row = 4;

bool is_forced(const Turn& turn) { return turn.timeline.options.batching == BatchingMode::force; }

bool is_lone_flood(const Turn& turn) {
    return !turn.equipment.is_crowded && !is_forced(turn) &&
           turn.track.backlog.find(turn.track.next + ir::max_run_length) != nullptr;
}

std::size_t look_ahead(const Turn& turn, const ChainCache& cache) {
    const Track& track = turn.track;
    if (is_forced(turn)) return ir::max_run_length;
    // Of an application's stream, only how long it has had no graph is known.
    const bool is_starving = turn.timeline.options.foreign
                                 ? turn.is_blank() && has_passed(cache.busy_until)
                                 : track.cost + turn.batch.cost <= cost_of_lone_launch;
    const auto has_more_than = [&](std::size_t count) {
        return track.backlog.find(track.next + count) != nullptr;
    };
    if (is_starving && cache.patches_much && has_more_than(2 * opening_length) &&
        !has_more_than(ir::usual_chain_length)) {
        return opening_length;
    }
    return std::max(cache.look_ahead, is_lone_flood(turn) ? ir::max_chain_length : 0);
}

/// A small copy rides along as a node, but only if the stream needs room on the GPU for a launch there
/// anyway: before one or, for a copy to the host, just after one.
ir::Run gather(const Turn& turn, ChainCache& cache, std::span<const ir::Launch*> launches) {
    const std::size_t most =
        std::min<std::uint64_t>(look_ahead(turn, cache), turn.skip_from - turn.track.next);
    const Mover& mover = turn.equipment.mover;
    std::size_t certain = 0;
    for (std::size_t count = 0; count < most && count - certain <= most_riders_in_a_row; ++count) {
        const Entry* entry = turn.track.backlog.find(turn.track.next + count);
        if (entry == nullptr) break;
        if (const auto* launch = std::get_if<ir::Launch>(&entry->command)) {
            if (!ir::is_chainable(*launch)) break;
            prefetch_entry<platform::prefetch_for_read>(*entry, 12);
            launches[count] = launch;
            certain = count + 1;
            continue;
        }
        const auto* copy = std::get_if<ir::Copy>(&entry->command);
        if (copy == nullptr || turn.timeline.options.foreign || !mover.takes(*copy)) break;
        cache.riders.resize(ir::max_run_length);
        launches[count] = &(cache.riders[count] = mover.launch_for(*copy));
        if (ir::has_exact_ticket(entry->command))
            return launches.first(count > 0 && certain == count ? count + 1 : certain);
    }
    return launches.first(certain);
}

std::optional<Then> launch_chain(Turn& turn, ChainCache& cache, std::size_t index, ir::Run run) {
    Chain& chain = *cache.chains[index];
    const std::size_t length = chain.nodes().size();
    if (!turn.claim(length)) return Then::go_on;
    const Chain::Issued issued = chain.issue(turn.driver, run, turn.timeline.stream);
    if (issued.result != CUDA_SUCCESS) {
        // Issued one by one, each launch gets its own verdict.
        turn.equipment.note(issued.result);
        turn.equipment.chains.evict(cache, index);
        return std::nullopt;
    }
    chain.last_used = Clock::now();
    cache.busy_until = chain.last_used + static_cast<Duration::rep>(length) * shortest_node;
    cache.evidence.age(length);
    cache.patches_much = 2 * issued.patched > length - issued.copies;
    turn.timeline.count(&CounterSet::chains);
    turn.timeline.count(&CounterSet::batched, length - issued.copies);
    if (issued.copies > 0) turn.timeline.count(&CounterSet::batched_copies, issued.copies);
    turn.timeline.count(&CounterSet::patched, issued.patched);
    turn.batch.cost += issued.cost;
    const std::uint32_t most = std::min(most_launches_per_batch, turn.timeline.options.capacity / 8);
    const bool ends_batch =
        turn.track.next - turn.first + length >= most ||
        ir::has_exact_ticket(turn.track.backlog.find(turn.track.next + length - 1)->command);
    return turn.advance(ends_batch ? Then::stop : Then::go_on, length);
}

}  // namespace

std::optional<Then> step_by_chain(Turn& turn) {
    if (turn.timeline.options.batching == BatchingMode::off ||
        turn.track.backlog.find(turn.track.next + 1) == nullptr)
        return std::nullopt;
    ChainStore& store = turn.equipment.chains;
    if (!turn.track.chains) turn.track.chains = store.new_cache();
    ChainCache& cache = *turn.track.chains;
    const std::lock_guard lock(cache.mutex);
    std::array<const ir::Launch*, ir::max_run_length> launches;
    const ir::Run run = gather(turn, cache, launches);
    if (run.size() < 2) return std::nullopt;
    if (std::exchange(cache.was_refused, false)) return std::nullopt;

    ir::Plan plan = is_forced(turn) ? ir::plan_forced(run, cache.nodes) : ir::plan(run, cache.nodes);
    if (plan.wishes[0].length == 0 && is_lone_flood(turn))
        plan.wishes[0] = ir::wish_for_longer(plan, run, cache.nodes);
    cache.look_ahead = plan.is_ideal ? std::max(cache.nodes[*plan.chain].size(), ir::usual_chain_length)
                                     : ir::max_run_length;
    // Making room for a build moves the chains, so the planned one goes first.
    std::optional<Then> then = is_forced(turn) ? std::optional(Then::stop) : std::nullopt;
    if (plan.chain) then = launch_chain(turn, cache, *plan.chain, run);
    for (const ir::Wish& wish : plan.wishes) {
        if (cache.building > 0 || !cache.evidence.add(wish)) continue;
        store.build(
            turn.track.chains, run.first(wish.length), is_forced(turn),
            [timeline = turn.timeline.shared_from_this()] { timeline->count(&CounterSet::chains_built); });
    }
    return then;
}

}  // namespace sluice
