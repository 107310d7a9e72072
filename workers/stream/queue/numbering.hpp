#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

namespace sluice {

inline constexpr std::uint64_t no_number = std::numeric_limits<std::uint64_t>::max();

/// Hands out one stream's command numbers, from 1. This is what orders submits across threads.
class Numbering {
public:
    explicit Numbering(std::uint64_t last = 0) : last_(last) {}

    /// The first of the next `count` numbers, or 0 if that would exceed `limit`.
    std::uint64_t take(std::uint64_t limit, std::uint64_t count = 1) {
        for (std::uint64_t last = last_; last < limit;) {
            if (last_.compare_exchange_weak(last, last + count)) return last + 1;
        }
        return 0;
    }

    [[nodiscard]] std::uint64_t last() const { return last_; }

private:
    std::atomic<std::uint64_t> last_;
};

}  // namespace sluice
