#pragma once

#include <array>
#include <map>
#include <mutex>

#include "ir/region.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice::runtime {

/// Lists a pinned buffer's host memory, process-wide, for as long as it lives. Commands can read and write
/// such memory, so a download into it has to be delivered before its stream goes on. Any thread may use it.
class PinnedRange {
public:
    PinnedRange(const void* start, std::uint64_t size) : region_{reinterpret_cast<ir::Address>(start), size} {
        count(1);
    }
    PinnedRange(const PinnedRange&) = delete;
    PinnedRange& operator=(const PinnedRange&) = delete;
    ~PinnedRange() { count(-1); }

    static bool any_overlaps(const ir::Region& region) {
        const std::lock_guard guard(lock);
        const auto next = borders->upper_bound(region.start);
        return (next != borders->begin() && std::prev(next)->second.depth > 0) ||
               (next != borders->end() && next->first < region.end());
    }

private:
    /// Where ranges begin or end, and how many cover the bytes from there on. Adopted ones may overlap.
    struct Border {
        int uses = 0;
        int depth = 0;
    };
    using Borders = std::map<ir::Address, Border>;

    static Borders::iterator border_at(ir::Address address) {
        const auto next = borders->lower_bound(address);
        return borders->try_emplace(next, address,
                                    Border{0, next != borders->begin() ? std::prev(next)->second.depth : 0});
    }

    void count(int change) const {
        if (region_.size == 0) return;
        const platform::WaitForMemory patient;
        const std::lock_guard guard(lock);
        const std::array ends{border_at(region_.start), border_at(region_.end())};
        for (auto border = ends[0]; border != ends[1]; ++border) border->second.depth += change;
        for (const auto& border : ends) {
            if ((border->second.uses += change) == 0) borders->erase(border);
        }
    }

    static inline SpinLock lock;
    static inline Borders* const borders = new Borders;
    ir::Region region_;
};

}  // namespace sluice::runtime
