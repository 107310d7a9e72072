#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ir/evidence.hpp"
#include "workers/chains/chain.hpp"
#include "workers/driver/context.hpp"
#include "workers/threading/doorbell.hpp"
#include "workers/threading/job_thread.hpp"

namespace sluice {

/// One stream's chains. Worker only.
struct ChainCache {
    /// Longest first, which lets planning rule the others out early.
    std::vector<std::unique_ptr<Chain>> chains;
    /// The chains' nodes, in the same order, for planning.
    std::vector<ir::ChainNodes> nodes;
    ir::Evidence evidence;
    /// How many launches to plan from. While chains fit as they are, there is no need to look for a period.
    std::size_t look_ahead = ir::max_run_length;
    /// Whether most nodes of the last chain had to be patched.
    bool patches_much = false;
    /// The length of the chain that is being built, or 0.
    std::size_t building = 0;
    /// Set when the driver has refused a build or a launch: the next run goes direct instead of trying again.
    bool was_refused = false;
    bool is_dropped = false;
};

/// Builds, caps and destroys the chains of one worker's streams, keeping the slow calls on a helper thread.
/// Worker only.
class ChainStore {
public:
    ChainStore(const Context& context, Doorbell& doorbell) : context_(context), doorbell_(doorbell) {}

    std::shared_ptr<ChainCache> new_cache();

    /// Starts to build a chain that performs `run`, if room can be made for it; `built` is called when it has
    /// been added to the cache.
    void build(const std::shared_ptr<ChainCache>& cache, ir::Run run, bool at_any_price,
               std::function<void()> built);
    /// Adds finished builds to their caches. The doorbell rings when there are some.
    void collect();
    [[nodiscard]] bool is_building() const { return building_ > 0; }

    void evict(ChainCache& cache, std::size_t index);
    /// Every finished chain: one that has been patched since may still name the kernels that it was built of.
    void evict_all();
    /// Destroys the cache's chains, one that is still being built included.
    void drop(std::shared_ptr<ChainCache>& cache);

    /// Destroys any driver resource on the helper thread.
    template <class Resource>
    void dispose(Resource resource) {
        run_in_context([held = std::make_shared<Resource>(std::move(resource))] { *held = {}; });
    }

    /// Sets the latch once the helper thread has done all that it was given. Any thread may call it.
    void signal_from_helper(std::shared_ptr<Latch> latch);
    /// Waits for the same.
    void wait_for_helper(Time deadline);

private:
    struct Build {
        std::shared_ptr<ChainCache> cache;
        std::unique_ptr<Chain> chain;
        std::function<void()> built;
    };

    void run_in_context(JobThread::Job job);
    bool make_room(ChainCache& cache, std::size_t length, bool at_any_price);
    void add(ChainCache& cache, std::unique_ptr<Chain> chain);

    const Context& context_;
    Doorbell& doorbell_;
    std::vector<std::shared_ptr<ChainCache>> caches_;
    std::size_t total_nodes_ = 0;
    std::size_t building_ = 0;

    std::mutex finished_mutex_;
    std::vector<Build> finished_;
    JobThread helper_{"sluice-chains"};
};

}  // namespace sluice
