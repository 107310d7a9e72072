#pragma once

#include <array>
#include <cstdint>

#include "ir/plan.hpp"

namespace sluice::ir {

/// Adds up what missing graphs would have saved. A graph is built once that has reached its price, so a
/// pattern that never comes back wastes no more than it has already cost.
class Evidence {
public:
    /// True when the proposed graph should be built. The evidence for rival graphs then starts afresh, which
    /// keeps a stream with many rare patterns from building all the time.
    bool add(const Candidate& candidate) {
        if (candidate.saving <= 0) return false;
        Tally& tally = candidate.key < by_length_.size()
                           ? by_length_[candidate.key]
                           : by_signature_[candidate.key % by_signature_.size()];
        // Of patterns that share a tally and take turns, one wins, and then leaves it to the others.
        if (tally.key != candidate.key && (tally.saving -= candidate.saving / 8 + 1) > 0) return false;
        if (tally.key != candidate.key) tally = {candidate.key, 0};
        tally.saving += candidate.saving;
        if (tally.saving < cost::build(candidate.length)) return false;
        tally = {};
        if (!candidate.is_whole) *this = {};
        return true;
    }

    /// Notes that launches were issued. Old evidence is forgotten, so that a graph which would save only a
    /// few percent of the work is never built, however long the stream lives.
    void age(std::size_t launches) {
        constexpr std::size_t lifetime = 16384;
        age_ += launches;
        if (age_ >= lifetime) *this = {};
    }

private:
    struct Tally {
        std::uint64_t key = 0;
        std::int64_t saving = 0;
    };

    std::size_t age_ = 0;
    /// Lengths have a tally each, so that a flood of one-off signatures cannot displace them.
    std::array<Tally, max_graph_length + 1> by_length_{};
    std::array<Tally, 61> by_signature_{};
};

}  // namespace sluice::ir
