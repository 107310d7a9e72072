#include "workers/stream/groups.hpp"

#include <algorithm>
#include <utility>

namespace sluice {

std::uint64_t Groups::unfinished(std::uint64_t completed) {
    const std::lock_guard lock(lock_);
    return unfinished_locked(completed);
}

std::uint64_t Groups::unfinished_locked(std::uint64_t completed) {
    while (finished_ < groups_.size() && groups_[finished_].last <= completed) ++finished_;
    return groups_.size() - finished_;
}

Groups::Group Groups::around(std::uint64_t number) const {
    if (!has_had_any_) return {number, number};
    const std::lock_guard lock(lock_);
    const auto found = std::partition_point(groups_.begin(), groups_.end(),
                                            [number](const Group& group) { return group.last < number; });
    return found != groups_.end() && found->first <= number ? *found : Group{number, number};
}

void Groups::make_room() {
    if (groups_.size() < groups_.capacity()) return;
    groups_.erase(groups_.begin(),
                  groups_.begin() + static_cast<std::ptrdiff_t>(std::exchange(finished_, 0)));
    // Leaves half free, so that this stays rare.
    groups_.reserve(std::max<std::size_t>(2 * groups_.size(), 16));
}

}  // namespace sluice
