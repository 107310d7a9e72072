#pragma once

#include <array>
#include <cstdint>

#include "ir/plan.hpp"

namespace sluice::ir {

/// Adds up what missing graphs would have saved. A graph is built once that has reached its price, so a
/// pattern that never comes back wastes no more than it has already cost.
class Evidence {
public:
    /// True when the proposed graph should be built. All evidence then starts afresh, which keeps a stream
    /// with many rare patterns from building all the time.
    bool add(const Candidate& candidate);

    /// Notes that launches were issued. Old evidence is forgotten, so that a graph which would save only a
    /// few percent of the work is never built, however long the stream lives.
    void age(std::size_t launches);

private:
    struct Tally {
        std::uint64_t key = 0;
        std::int64_t saving = 0;
    };

    std::size_t age_ = 0;
    /// Lengths have a tally each, so that a flood of one-off signatures cannot displace them.
    std::array<std::int64_t, max_graph_length + 1> by_length_{};
    std::array<Tally, 61> by_signature_{};
};

}  // namespace sluice::ir
