// Streams and counters.
#include "guard.hpp"

using namespace sluice;
using namespace sluice::api;

namespace {

Expected<runtime::StreamOptions> stream_options_of(const sluice_stream_options* options) {
    using runtime::WhenFull;
    constexpr std::array policies{WhenFull::block, WhenFull::time_out, WhenFull::refuse};
    constexpr std::array<std::optional<BatchingMode>, 4> modes{std::nullopt, BatchingMode::off,
                                                               BatchingMode::on, BatchingMode::force};
    SLUICE_LET(given, read_options(options));
    const auto policy = static_cast<std::size_t>(given.when_full);
    const auto mode = static_cast<std::size_t>(given.batching);
    if (policy >= policies.size()) {
        return failure(Code::invalid_argument, "when_full is ", given.when_full,
                       ": use a SLUICE_WHEN_FULL_ constant");
    }
    if (mode >= modes.size()) {
        return failure(Code::invalid_argument, "batching is ", given.batching,
                       ": use a SLUICE_BATCHING_ constant");
    }
    return runtime::StreamOptions{
        given.priority,
        given.capacity,
        modes[mode],
        policies[policy],
        std::chrono::nanoseconds(given.timeout),
        given.group_limit,
        [given] { return given.on_stall != nullptr && given.on_stall(given.user) != 0; }};
}

void read_counters(const CounterSet& counted, const runtime::Device& device, sluice_counters& filled) {
    filled.queued = counted.queued;
    filled.direct = counted.direct;
    filled.by_waiters = counted.by_waiters;
    filled.batched = counted.batched;
    filled.patched = counted.patched;
    filled.batched_copies = counted.batched_copies;
    filled.chains = counted.chains;
    filled.chains_built = counted.chains_built;
    filled.issued = counted.issued;
    filled.batches = counted.batches;
    filled.delays_sampled = counted.delays_sampled;
    filled.total_delay = counted.total_delay;
    filled.deepest_backlog = counted.deepest_backlog;
    filled.largest_batch = counted.largest_batch;
    filled.longest_delay = counted.longest_delay;
    filled.stalls = counted.stalls;
    filled.refusals = counted.refusals;
    filled.wake_ups = device.worker->doorbell.wake_ups();
    const Staging& staging = device.worker->staging;
    filled.staged_bytes = staging.uploads.bytes_in_use() + staging.downloads.bytes_in_use();
    const runtime::Pool::Usage pooled = device.pool->usage();
    filled.pool_used = pooled.used;
    filled.pool_reserved = pooled.reserved;
    const runtime::Pool::Usage pinned = device.pinned_pool->usage();
    filled.pinned_used = pinned.used;
    filled.pinned_reserved = pinned.reserved;
}

}  // namespace

sluice_status sluice_stream_open(sluice_client client, int32_t device, const sluice_stream_options* options,
                                 sluice_stream* stream, sluice_error* error) {
    return guard_handle(stream, error, [&]() -> Expected<runtime::Handle> {
        SLUICE_LET(chosen, stream_options_of(options));
        return runtime::open_stream(client, device, chosen);
    });
}

sluice_status sluice_stream_close(sluice_stream stream, sluice_error* error) {
    return guard(error, [&] { return runtime::close_stream(stream); });
}

sluice_status sluice_stream_cancel(sluice_stream stream, sluice_error* error) {
    return guard(error, [&] { return runtime::cancel_stream(stream); });
}

sluice_status sluice_stream_synchronize(sluice_stream stream, int64_t timeout, sluice_error* error) {
    return guard_wait(timeout, error,
                      [&](Time deadline) { return runtime::synchronize_stream(stream, deadline); });
}

sluice_status sluice_stream_counters(sluice_stream stream, sluice_counters* counters, sluice_error* error) {
    return guard_info(counters, error, [&](sluice_counters& filled) {
        SLUICE_LET(open, runtime::hold_open_stream(stream));
        open->client->settle();
        CounterSet counted;
        counted.absorb(open->timeline->counters);
        filled.backlog = open->timeline->backlog();
        for (const auto& branch : open->timeline->branches.opened()) {
            counted.absorb(branch->counters);
            filled.backlog += branch->backlog();
        }
        read_counters(counted, open->device, filled);
        return Status{};
    });
}

sluice_status sluice_device_counters(sluice_client client, int32_t device, sluice_counters* counters,
                                     sluice_error* error) {
    return guard_info(counters, error, [&](sluice_counters& filled) {
        SLUICE_LET(owner, runtime::hold_device(client, device));
        owner.client->settle();
        CounterSet counted;
        owner.device->worker->add_counts_to(counted);
        read_counters(counted, *owner.device, filled);
        for (const auto& timeline : owner.device->worker->open_timelines())
            filled.backlog += timeline->backlog();
        return Status{};
    });
}
