#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "workers/base/threading/spin.hpp"

namespace sluice {

/// One stream's unfinished groups: runs of commands whose ticket is that of the last. Any thread may use it.
class Groups {
public:
    /// Calls `push`, which gives the last number of `size` commands or 0, unless `limit` groups are
    /// unfinished. The group is known before the worker can ask about any of them.
    template <class Push>
    std::uint64_t add(std::uint64_t size, std::uint64_t limit, std::uint64_t completed, Push push) {
        const std::lock_guard lock(lock_);
        if (drop_finished(completed) >= limit) return 0;
        // Leaves half free, so that this stays rare.
        if (groups_.size() == groups_.capacity()) {
            groups_.erase(groups_.begin(),
                          groups_.begin() + static_cast<std::ptrdiff_t>(std::exchange(finished_, 0)));
            groups_.reserve(std::max<std::size_t>(2 * groups_.size(), 16));
        }
        has_had_any_ = true;
        const std::uint64_t last = push();
        if (last != 0) groups_.push_back({last - size + 1, last});
        return last;
    }

    std::uint64_t unfinished(std::uint64_t completed) {
        const std::lock_guard lock(lock_);
        return drop_finished(completed);
    }

    /// For a command that has not completed: the last, and the first, number of its group; or else its own.
    [[nodiscard]] std::uint64_t ticket_of(std::uint64_t number) const { return around(number).last; }
    [[nodiscard]] std::uint64_t start_of(std::uint64_t number) const { return around(number).first; }

private:
    struct Group {
        std::uint64_t first;
        std::uint64_t last;
    };

    [[nodiscard]] Group around(std::uint64_t number) const {
        if (!has_had_any_) return {number, number};
        const std::lock_guard lock(lock_);
        const auto found = std::ranges::lower_bound(groups_, number, {}, &Group::last);
        return found != groups_.end() && found->first <= number ? *found : Group{number, number};
    }
    /// Returns how many are left.
    std::uint64_t drop_finished(std::uint64_t completed) {
        while (finished_ < groups_.size() && groups_[finished_].last <= completed) ++finished_;
        return groups_.size() - finished_;
    }

    std::atomic<bool> has_had_any_ = false;
    mutable SpinLock lock_;
    /// In order. The first `finished_` of them are.
    std::vector<Group> groups_;
    std::size_t finished_ = 0;
};

}  // namespace sluice
