#pragma once

#include <atomic>
#include <cstdint>

#include "workers/base/threading/spin.hpp"

namespace sluice {

/// What has happened on one stream, or on all streams of a worker. Any thread may read it.
struct alignas(cache_line) CounterSet {
    using Counter = std::atomic<std::uint64_t>;

    Counter queued = 0;
    Counter direct = 0;
    Counter by_waiters = 0;
    Counter batched = 0;
    Counter batched_copies = 0;
    Counter patched = 0;
    Counter chains = 0;
    Counter chains_built = 0;
    Counter stalls = 0;
    Counter refusals = 0;
    Counter batches = 0;
    /// Commands that have ended a batch or been part of one, skipped ones too.
    Counter issued = 0;
    Counter delays_sampled = 0;
    /// Both delays are in nanoseconds.
    Counter total_delay = 0;

    // Records, which only issuers raise.
    Counter deepest_backlog = 0;
    Counter largest_batch = 0;
    Counter longest_delay = 0;
};

}  // namespace sluice
