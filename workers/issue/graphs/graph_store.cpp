#include "workers/issue/graphs/graph_store.hpp"

#include <numeric>

#include "workers/base/log.hpp"

namespace sluice {
namespace {

/// A node holds about 8 KB of host and 2.5 KB of device memory. Up to 8 streams share 8 MB and 2.5 MB of
/// them, and each further one adds as much again as it would have had.
constexpr std::size_t fair_share = ir::max_graph_length;
constexpr std::size_t least_nodes_per_worker = 8 * fair_share;
constexpr std::size_t most_nodes_per_worker = 16384;
constexpr std::size_t most_nodes_per_stream = 8 * ir::max_graph_length;
/// Planning compares each run with every graph.
constexpr std::size_t most_graphs_per_stream = 12;
constexpr std::size_t most_graphs_with_whole_runs = 64;
/// Each is locked meanwhile, and this many hold room enough.
constexpr std::size_t most_caches_searched = 48;
constexpr std::chrono::seconds stale_after{1};

std::size_t node_count(const GraphCache& cache) {
    return std::accumulate(cache.nodes.begin(), cache.nodes.end(), std::size_t{0},
                           [](std::size_t sum, ir::GraphNodes nodes) { return sum + nodes.size(); });
}

std::size_t stalest(const GraphCache& cache) {
    const auto found =
        std::min_element(cache.graphs.begin(), cache.graphs.end(),
                         [](const auto& a, const auto& b) { return a->last_used < b->last_used; });
    return static_cast<std::size_t>(found - cache.graphs.begin());
}

}  // namespace

std::shared_ptr<GraphCache> GraphStore::new_cache() {
    const std::lock_guard lock(mutex_);
    return *caches_.insert(std::make_shared<GraphCache>()).first;
}

void GraphStore::build(const std::shared_ptr<GraphCache>& cache, std::vector<ir::Node> nodes,
                       bool at_any_price, std::function<void()> built) {
    if (!make_room(*cache, nodes.size(), at_any_price)) return;
    cache->building = nodes.size();
    total_nodes_ += nodes.size();
    // The kernels' modules must stay until it is built.
    releaser_.enter();
    run_in_context([this, cache, nodes = std::move(nodes), built = std::move(built)]() mutable {
        std::unique_ptr<Graph> graph = Graph::build(*context_.driver, std::move(nodes));
        {
            const std::lock_guard lock(cache->mutex);
            total_nodes_ -= std::exchange(cache->building, 0);
            cache->was_refused = !graph;
            if (graph && !cache->is_dropped) {
                add(*cache, std::move(graph));
                built();
            }
        }
        graph.reset();
        releaser_.leave();
        doorbell_.ring();
    });
}

bool GraphStore::make_room(GraphCache& cache, std::size_t length, bool at_any_price) {
    const std::size_t most = cache.has_whole_runs ? most_graphs_with_whole_runs : most_graphs_per_stream;
    // A loop of more runs than that would have each graph rebuilt before its turn.
    if (cache.has_whole_runs && cache.graphs.size() >= most && !at_any_price &&
        !has_passed(cache.graphs[stalest(cache)]->last_used + stale_after))
        return false;
    while (cache.graphs.size() >= most || node_count(cache) + length > most_nodes_per_stream) {
        evict(cache, stalest(cache));
    }
    const std::lock_guard lock(mutex_);
    const std::size_t allowed =
        std::clamp(caches_.size() * fair_share, least_nodes_per_worker, most_nodes_per_worker);
    if (total_nodes_ + length <= allowed) return true;

    // Graphs in use are given up only for longer ones or for fairness, so that streams which together want
    // more than there is settle down, rather than rebuild one another's graphs for ever.
    const Time stale_before = Clock::now() - stale_after;
    const bool is_owed = node_count(cache) + length <= fair_share;
    std::vector<std::pair<GraphCache*, const Graph*>> spare;
    std::size_t spare_nodes = 0;
    std::vector<std::unique_lock<std::mutex>> others;
    for (const auto& holder : caches_) {
        if (holder.get() != &cache) {
            std::unique_lock other(holder->mutex, std::try_to_lock);
            if (!other || holder->graphs.empty()) continue;
            if (others.size() == most_caches_searched) break;
            others.push_back(std::move(other));
        }
        const bool is_overdrawn = is_owed && node_count(*holder) > fair_share;
        for (const auto& graph : holder->graphs) {
            const bool is_outgrown = holder.get() == &cache && graph->nodes().size() < length;
            if (!at_any_price && !is_overdrawn && !is_outgrown && graph->last_used >= stale_before) continue;
            spare.emplace_back(holder.get(), graph.get());
            spare_nodes += graph->nodes().size();
        }
    }
    if (!at_any_price && total_nodes_ + length > allowed + spare_nodes) return false;

    std::sort(spare.begin(), spare.end(),
              [](const auto& a, const auto& b) { return a.second->last_used < b.second->last_used; });
    for (auto next = spare.begin(); next != spare.end() && total_nodes_ + length > allowed; ++next) {
        auto& graphs = next->first->graphs;
        const auto found = std::find_if(graphs.begin(), graphs.end(),
                                        [&](const auto& graph) { return graph.get() == next->second; });
        evict(*next->first, static_cast<std::size_t>(found - graphs.begin()));
    }
    return true;
}

void GraphStore::add(GraphCache& cache, std::unique_ptr<Graph> graph) {
    const std::size_t length = graph->nodes().size();
    log::write(log::Level::debug, "built a graph of ", length, " launches");
    graph->last_used = Clock::now();
    total_nodes_ += length;
    const auto shorter = std::find_if(cache.nodes.begin(), cache.nodes.end(),
                                      [length](ir::GraphNodes nodes) { return nodes.size() <= length; });
    const std::ptrdiff_t place = shorter - cache.nodes.begin();
    cache.nodes.insert(shorter, graph->nodes());
    cache.graphs.insert(cache.graphs.begin() + place, std::move(graph));
}

void GraphStore::evict(GraphCache& cache, std::size_t index) {
    const auto offset = static_cast<std::ptrdiff_t>(index);
    total_nodes_ -= cache.nodes[index].size();
    dispose(std::move(cache.graphs[index]));
    cache.graphs.erase(cache.graphs.begin() + offset);
    cache.nodes.erase(cache.nodes.begin() + offset);
}

bool GraphStore::evict_all(Time deadline) {
    std::unique_lock listing(mutex_);
    const std::vector all(caches_.begin(), caches_.end());
    listing.unlock();
    for (const auto& cache : all) {
        std::unique_lock lock(cache->mutex, std::defer_lock);
        for (Backoff backoff; !lock.try_lock(); backoff.pause()) {
            if (has_passed(deadline)) return false;
        }
        while (!cache->graphs.empty()) evict(*cache, 0);
    }
    return true;
}

void GraphStore::drop(std::shared_ptr<GraphCache>& cache) {
    if (!cache) return;
    {
        const std::lock_guard lock(cache->mutex);
        while (!cache->graphs.empty()) evict(*cache, 0);
        cache->is_dropped = true;
    }
    const std::lock_guard lock(mutex_);
    caches_.erase(std::exchange(cache, nullptr));
}

bool GraphStore::wait_for_helper(Time deadline) {
    const auto reached = std::make_shared<Latch>();
    helper_.post([reached] { reached->set(); });
    return reached->wait(deadline);
}

void GraphStore::run_in_context(JobThread::Job job) {
    helper_.post([this, job = std::move(job)] {
        const ContextScope scope(context_, ContextScope::persistently);
        job();
    });
}

}  // namespace sluice
