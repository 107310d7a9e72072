#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "workers/base/threading/spin.hpp"

namespace sluice {

/// A fixed number of places that threads occupy for a short section each. A thread returns to the same claim,
/// so it shares no cache line with others, yet nothing is tied to it and nothing needs undoing when it exits.
template <std::size_t Count>
class Claims {
public:
    static constexpr std::size_t count = Count;

    /// The claim that this thread took last, or `count`.
    static std::size_t& usual() {
        thread_local std::size_t claim = Count;
        return claim;
    }

    /// Takes the thread's usual claim, or else adopts the next free one.
    std::size_t take() {
        static std::atomic<std::size_t> newcomers = 0;
        std::size_t claim = usual();
        if (claim < Count && try_take(claim)) [[likely]]
            return claim;
        for (Backoff backoff;; backoff.pause()) {
            claim = newcomers++ % Count;
            if (try_take(claim)) return usual() = claim;
        }
    }

    /// Sequentially consistent: either the taker sees an earlier store of another thread, or that thread's
    /// all_free() or synchronize() sees the claim taken.
    bool try_take(std::size_t claim) {
        std::uint64_t sequence = claims_[claim].sequence;
        return sequence % 2 == 0 && claims_[claim].sequence.compare_exchange_strong(sequence, sequence + 1);
    }

    /// Release: pairs with every load of the sequence.
    void leave(std::size_t claim) {
        claims_[claim].sequence.store(claims_[claim].sequence + 1, std::memory_order_release);
    }

    [[nodiscard]] bool all_free() const {
        return std::all_of(claims_.begin(), claims_.end(),
                           [](const Claim& claim) { return claim.sequence % 2 == 0; });
    }

    /// Returns once every section that had begun has ended. The caller must not hold a claim.
    void synchronize() const {
        // Every free comes through here, and nearly always finds the claims empty.
#pragma GCC unroll 8
        for (const Claim& claim : claims_) {
            if (const std::uint64_t sequence = claim.sequence; sequence % 2 != 0) [[unlikely]]
                wait_for_release(claim, sequence);
        }
    }

private:
    struct alignas(cache_line) Claim {
        /// Odd while occupied.
        std::atomic<std::uint64_t> sequence = 0;
    };

    [[gnu::noinline]] static void wait_for_release(const Claim& claim, std::uint64_t sequence) {
        for (Backoff backoff; claim.sequence == sequence;) backoff.pause();
    }

    std::array<Claim, Count> claims_;
};

}  // namespace sluice
