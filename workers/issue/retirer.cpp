#include "workers/issue/executor.hpp"

#include <cstring>

#include "workers/issue/stream_trace.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice {
namespace {

/// Runs ahead of retiring, so that the copier always has the next piece.
bool notice_signals(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    Timeline& timeline = issuer.timeline;
    IssueState& state = issuer.state();
    const std::size_t before = state.signalled;
    const auto has_ended = [&](const Batch& batch) {
        if (resources.has_ended) return true;
        // Only a word can be read without the driver.
        if (batch.cost != 0 && batch.signal.word == nullptr && resources.notices_reset()) return false;
        const CUresult result = batch.signal.poll(resources.driver, timeline.stream);
        resources.note(result);
        return result == CUDA_SUCCESS;
    };
    // Each question contends for the driver, and a batch's answer holds for all before it.
    const auto shows_end = [&](std::size_t index) {
        return state.batches[index].cost != 0 && has_ended(state.batches[index]);
    };
    std::size_t known = before;
    std::size_t end = state.batches.size();
    if (issuing == Issuing::by_polling_caller && before < state.batches.size() &&
        state.batches.back().signal.word == nullptr && state.batches.back().cost != 0) {
        if (state.is_lent || !has_passed(state.next_poll)) return false;
        if (shows_end(end - 1)) {
            known = end;
        } else {
            --end;
        }
        state.next_poll = Clock::now() + state.poll_interval;
    } else if (before + 2 < state.batches.size() && shows_end(state.batches.size() - 2)) {
        known = state.batches.size() - 1;
    }
    for (; state.signalled < end; ++state.signalled) {
        Batch& batch = state.batches[state.signalled];
        if (state.signalled >= known && !has_ended(batch)) break;
        if (state.trace) state.trace->note_finished();
        state.cost -= batch.cost;
        if (batch.cost != 0) resources.credits.refund(batch.cost);
        if (batch.copy_out) {
            // The timeline may be gone as soon as the copy-out is counted, but the doorbell outlives the
            // copier.
            resources.copier.post([&timeline, &doorbell = resources.doorbell, piece = batch.copy_out] {
                timeline.copy_out(piece);
                doorbell.ring();
            });
            batch.copy_outs = ++state.copy_outs;
        }
    }
    return state.signalled != before;
}

}  // namespace

bool retire_batches(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    Timeline& timeline = issuer.timeline;
    IssueState& state = issuer.state();
    const bool noticed = notice_signals(resources, issuer, issuing);

    std::optional<std::uint64_t> last;
    bool fed = false;
    while (state.signalled > 0 && state.batches.front().copy_outs <= timeline.copy_outs_done()) {
        Batch& batch = state.batches.front();
        if (batch.count_size > 0) {
            state.fetched_count = 0;
            std::memcpy(&state.fetched_count, batch.staging.data, batch.count_size);
        }
        if (batch.staging) batch.staging.chunk->release();
        if (batch.feed != nullptr) {
            batch.feed->recycle();
            fed = true;
        }
        if (batch.ends_with_free) issuer.note_free_retired();
        last = batch.last;
        state.batches.pop_front();
        --state.signalled;
    }
    if (!last) return noticed;

    if (state.waits_through != 0 && state.waits_through <= *last) {
        state.waits_through = 0;
        resources.credits.end_wait();
    }
    state.backlog.retire_through(*last);
    issuer.publish_retired(*last);
    if (!state.downloads.empty()) {
        while (!state.downloads.empty() && state.downloads.front() <= *last) state.downloads.pop_front();
        issuer.hold_at(state.downloads.empty() ? no_number : state.downloads.front());
    }
    if (fed) timeline.notify();
    return true;
}

}  // namespace sluice
