#pragma once

#include <atomic>
#include <cstdint>

#include "workers/base/threading/spin.hpp"

namespace sluice {

/// A count that one thread at a time writes, and any may read.
class Counter {
public:
    // Acquire and release: a reader sees what the writer had done before it counted.
    [[nodiscard]] std::uint64_t load() const { return value_.load(std::memory_order_acquire); }
    operator std::uint64_t() const { return load(); }  // NOLINT(*-explicit-*)
    void operator+=(std::uint64_t amount) { value_.store(*this + amount, std::memory_order_release); }
    void raise_to(std::uint64_t record) {
        if (record > *this) value_.store(record, std::memory_order_release);
    }

private:
    std::atomic<std::uint64_t> value_ = 0;
};

/// What has happened on one stream, or on all that a worker has closed.
struct alignas(cache_line) CounterSet {
    void absorb(const CounterSet& other) {
        using Set = CounterSet;
        for (const auto sum : {&Set::queued, &Set::direct, &Set::by_waiters, &Set::batched,
                               &Set::batched_copies, &Set::patched, &Set::chains, &Set::chains_built,
                               &Set::batches, &Set::issued, &Set::delays_sampled, &Set::total_delay})
            this->*sum += other.*sum;
        for (const auto record : {&Set::deepest_backlog, &Set::largest_batch, &Set::longest_delay})
            (this->*record).raise_to(other.*record);
        stalls += other.stalls;
        refusals += other.refusals;
    }

    Counter queued;
    Counter direct;
    Counter by_waiters;
    Counter batched;
    Counter batched_copies;
    Counter patched;
    Counter chains;
    Counter chains_built;
    Counter batches;
    /// Commands that have ended a batch or been part of one, skipped ones too.
    Counter issued;
    Counter delays_sampled;
    /// Both delays are in nanoseconds.
    Counter total_delay;

    // Records.
    Counter deepest_backlog;
    Counter largest_batch;
    Counter longest_delay;

    // Any submitting thread adds to these.
    std::atomic<std::uint64_t> stalls = 0;
    std::atomic<std::uint64_t> refusals = 0;
};

}  // namespace sluice
