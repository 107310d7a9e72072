#pragma once

#include <memory>
#include <vector>

#include "ir/plan.hpp"
#include "workers/base/platform/clock.hpp"
#include "workers/driver/owned.hpp"

namespace sluice {

/// An instantiated graph of kernel nodes in a row. A helper thread builds and destroys it; in between it is
/// its stream's issuer's. It serves one stream, because launches of one graph serialise.
class Graph {
public:
    struct Issued {
        CUresult result = CUDA_SUCCESS;
        /// Nodes that stand for copies, and how many of the others had to change.
        std::uint32_t copies = 0;
        std::uint32_t patched = 0;
        /// Entries taken in the hardware queue.
        std::uint32_t cost = 0;
    };

    /// Null if the driver refuses.
    static std::unique_ptr<Graph> build(const Driver& driver, std::vector<ir::Node> nodes);

    /// Patches the nodes that differ from the start of the run, and launches. After a failure nothing has
    /// been launched, and the graph is of no further use.
    Issued issue(const Driver& driver, ir::Run run, CUstream stream);

    [[nodiscard]] ir::GraphNodes nodes() const { return nodes_; }

    Time last_used;

private:
    std::vector<ir::Node> nodes_;
    std::vector<CUgraphNode> handles_;
    bool is_uploaded_ = false;
    /// Patching names its nodes, so it must stay.
    OwnedGraph graph_;
    OwnedGraphExec executable_;
};

}  // namespace sluice
