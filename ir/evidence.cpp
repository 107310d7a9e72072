#include "ir/evidence.hpp"

namespace sluice::ir {

void Evidence::age(std::size_t launches) {
    constexpr std::size_t lifetime = 16384;
    age_ += launches;
    if (age_ >= lifetime) *this = {};
}

bool Evidence::add(const Candidate& candidate) {
    if (candidate.saving <= 0) return false;
    std::int64_t* saving = nullptr;
    if (candidate.key < by_length_.size()) {
        saving = &by_length_[candidate.key];
    } else {
        Tally& tally = by_signature_[candidate.key % by_signature_.size()];
        if (tally.key != candidate.key) tally = {candidate.key, 0};
        saving = &tally.saving;
    }
    *saving += candidate.saving;
    if (*saving < cost::build_graph + cost::build_node * static_cast<std::int64_t>(candidate.length))
        return false;
    *this = {};
    return true;
}

}  // namespace sluice::ir
