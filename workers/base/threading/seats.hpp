#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "workers/base/threading/spin.hpp"

namespace sluice {

/// A fixed number of places that threads occupy for a short section each. A thread returns to the same seat,
/// so it shares no cache line with others, yet nothing is tied to it and nothing needs undoing when it exits.
template <std::size_t Count>
class Seats {
public:
    static constexpr std::size_t count = Count;

    /// Takes the thread's usual seat, or else adopts the next free one.
    std::size_t take() {
        static std::atomic<std::size_t> newcomers = 0;
        thread_local std::size_t usual = Count;
        std::size_t seat = usual;
        if (seat < Count && try_take(seat)) [[likely]]
            return seat;
        for (Backoff backoff;; backoff.pause()) {
            seat = newcomers++ % Count;
            if (try_take(seat)) return usual = seat;
        }
    }

    /// Sequentially consistent: either the taker sees an earlier store of another thread, or that thread's
    /// all_free() or wait_out() sees the seat taken.
    bool try_take(std::size_t seat) {
        std::uint64_t turn = seats_[seat].turn;
        return turn % 2 == 0 && seats_[seat].turn.compare_exchange_strong(turn, turn + 1);
    }

    /// Release: pairs with every load of the turn.
    void leave(std::size_t seat) {
        seats_[seat].turn.store(seats_[seat].turn + 1, std::memory_order_release);
    }

    [[nodiscard]] bool all_free() const {
        return std::all_of(seats_.begin(), seats_.end(), [](const Seat& seat) { return seat.turn % 2 == 0; });
    }

    /// Returns once every section that had begun has ended. The caller must not hold a seat.
    void wait_out() const {
        // Every free comes through here, and nearly always finds the seats empty.
#pragma GCC unroll 8
        for (const Seat& seat : seats_) {
            if (const std::uint64_t turn = seat.turn; turn % 2 != 0) [[unlikely]]
                wait_for_next_turn(seat, turn);
        }
    }

private:
    struct alignas(cache_line) Seat {
        /// Odd while occupied.
        std::atomic<std::uint64_t> turn = 0;
    };

    [[gnu::noinline]] static void wait_for_next_turn(const Seat& seat, std::uint64_t turn) {
        for (Backoff backoff; seat.turn == turn;) backoff.pause();
    }

    std::array<Seat, Count> seats_;
};

}  // namespace sluice
