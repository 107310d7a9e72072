#include "runtime/objects/pending_writes.hpp"

namespace sluice::runtime {

Status PendingWrites::check_readable(const ir::Region& source) {
    if (is_empty_ || source.size == 0) return {};
    const std::lock_guard lock(lock_);
    if (source.end() <= lowest_ || source.start >= highest_) return {};
    if (!writes_.empty() && writes_.front().has_ended()) prune();
    for (const Write& write : writes_) {
        if (!ir::overlap(write.region, source)) continue;
        if (write.has_ended() || write.timeline->failures.is_doomed(write.number)) continue;
        return failure(Code::overlap, "the source overlaps memory that a pending download or copy (command ",
                       write.number, " of stream ", write.timeline->id,
                       ") has yet to write: wait for its ticket first");
    }
    return {};
}

void PendingWrites::clear() {
    const std::lock_guard lock(lock_);
    writes_.clear();
}

void PendingWrites::make_room(std::size_t count) {
    if (writes_.size() + count <= writes_.capacity()) return;
    prune();
    // Leaves half free, so that pruning stays rare.
    writes_.reserve(2 * (writes_.size() + count));
}

void PendingWrites::prune() {
    std::erase_if(writes_, [](const Write& write) { return write.has_ended(); });
    is_empty_ = writes_.empty();
    lowest_ = UINT64_MAX;
    highest_ = 0;
    for (const Write& write : writes_) cover(write.region);
}

void PendingWrites::cover(const ir::Region& region) {
    lowest_ = std::min(lowest_, region.start);
    highest_ = std::max(highest_, region.end());
}

}  // namespace sluice::runtime
