#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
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
        if (unfinished_locked(completed) >= limit) return 0;
        make_room();
        has_had_any_ = true;
        const std::uint64_t last = push();
        if (last != 0) groups_.push_back({last - size + 1, last});
        return last;
    }

    std::uint64_t unfinished(std::uint64_t completed);

    /// For a command that has not completed: the last, and the first, number of its group; or else its own.
    [[nodiscard]] std::uint64_t ticket_of(std::uint64_t number) const { return around(number).last; }
    [[nodiscard]] std::uint64_t start_of(std::uint64_t number) const { return around(number).first; }

private:
    struct Group {
        std::uint64_t first;
        std::uint64_t last;
    };

    [[nodiscard]] Group around(std::uint64_t number) const;
    std::uint64_t unfinished_locked(std::uint64_t completed);
    void make_room();

    std::atomic<bool> has_had_any_ = false;
    mutable SpinLock lock_;
    /// In order. The first `finished_` of them are.
    std::vector<Group> groups_;
    std::size_t finished_ = 0;
};

}  // namespace sluice
