#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace sluice::runtime {

/// Holds part of a limited amount for as long as it lives.
class Allowance {
public:
    using Counter = std::shared_ptr<std::atomic<std::uint64_t>>;

    static Counter new_counter() { return std::make_shared<std::atomic<std::uint64_t>>(0); }

    Allowance() = default;
    Allowance(const Allowance&) = delete;
    Allowance& operator=(const Allowance&) = delete;
    ~Allowance() {
        if (in_use_) *in_use_ -= amount_;
    }

    /// False if it would take `in_use` past the limit. True at once if it has been taken before.
    bool take(const Counter& in_use, std::uint64_t amount, std::uint64_t limit) {
        for (std::uint64_t used = *in_use; !in_use_ && used + amount <= limit;) {
            if (in_use->compare_exchange_weak(used, used + amount)) in_use_ = in_use;
        }
        amount_ = amount;
        return in_use_ != nullptr;
    }

private:
    Counter in_use_;
    std::uint64_t amount_ = 0;
};

}  // namespace sluice::runtime
