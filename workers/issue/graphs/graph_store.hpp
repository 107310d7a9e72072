#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "ir/evidence.hpp"
#include "workers/base/threading/doorbell.hpp"
#include "workers/base/threading/job_thread.hpp"
#include "workers/issue/graphs/graph.hpp"
#include "workers/issue/releaser.hpp"

namespace sluice {

/// One stream's graphs.
struct GraphCache {
    /// The stream's issuer holds it for a step. The helper adds graphs, and others may take some away.
    std::mutex mutex;
    /// Longest first, which lets planning rule the others out early.
    std::vector<std::unique_ptr<Graph>> graphs;
    /// The graphs' nodes, in the same order, for planning.
    std::vector<ir::GraphNodes> nodes;
    ir::Evidence evidence;
    /// How many launches to plan from. While graphs fit as they are, there is no need to look for a period.
    std::size_t look_ahead = ir::max_run_length;
    /// Whether most nodes of the last graph had to be patched.
    bool patches_much = false;
    /// The soonest that the GPU can have run the last graph.
    Time busy_until;
    /// The length of the graph that is being built, or 0.
    std::size_t building = 0;
    /// Set when the driver has refused a build or a launch: the next run goes direct instead of trying again.
    bool was_refused = false;
    bool is_dropped = false;
    /// Set once short runs have been planned, of which each needs a graph of its own.
    bool has_whole_runs = false;
    /// Launches that stand for copies or for overlapping launches, while a run is planned and issued.
    std::vector<ir::Launch> stand_ins;
};

/// Builds, caps and destroys the graphs of one worker's streams, keeping the slow calls on a helper thread.
/// Any thread may use it. A cache that is passed by reference must be locked.
class GraphStore {
public:
    GraphStore(const Context& context, Doorbell& doorbell, Releaser& releaser)
        : context_(context), doorbell_(doorbell), releaser_(releaser) {}

    std::shared_ptr<GraphCache> new_cache();

    /// Starts to build a graph of those nodes, if room can be made for it. The cache must be locked.
    /// Once the graph is in it, `built` is called and the doorbell rings.
    void build(const std::shared_ptr<GraphCache>& cache, std::vector<ir::Node> nodes, bool at_any_price,
               std::function<void()> built);

    void evict(GraphCache& cache, std::size_t index);
    /// Every finished graph: one that has been patched since may still name the kernels that it was built of.
    /// False if a cache was in use until the deadline.
    bool evict_all(Time deadline);
    /// Destroys the cache's graphs, one that is still being built included.
    void drop(std::shared_ptr<GraphCache>& cache);

    /// Destroys any driver resource on the helper thread.
    template <class Resource>
    void dispose(Resource resource) {
        run_in_context([held = std::make_shared<Resource>(std::move(resource))] { *held = {}; });
    }

    /// Waits until the helper thread has done all that it was given. False if the deadline came first.
    bool wait_for_helper(Time deadline);

private:
    void run_in_context(JobThread::Job job);
    bool make_room(GraphCache& cache, std::size_t length, bool at_any_price);
    void add(GraphCache& cache, std::unique_ptr<Graph> graph);

    const Context& context_;
    Doorbell& doorbell_;
    Releaser& releaser_;
    std::atomic<std::size_t> total_nodes_ = 0;
    /// Guards the list. Whoever holds it may only try for a cache's lock.
    std::mutex mutex_;
    std::unordered_set<std::shared_ptr<GraphCache>> caches_;
    JobThread helper_{"sluice-graphs"};
};

}  // namespace sluice
