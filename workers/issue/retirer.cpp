#include "workers/issue/executor.hpp"

#include <cstring>

#include "workers/issue/stream_trace.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice {
namespace {

/// A caller that polls asks about its earlier batches only this often.
constexpr std::uint32_t polls_per_search = 8;

/// Work that was not over at the first question is behind other streams'.
constexpr int backoff_after_miss = 3;

/// How many of the stream's batches are known to have ended. One that has shows it of all before it. A
/// question costs the driver five times what recording an event does, and holds up other threads, so it asks
/// few.
std::size_t count_ended(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    IssueState& state = issuer.state();
    const std::size_t first = state.signalled;
    const std::size_t end = state.batches.size();
    if (resources.has_ended) return end;
    const auto has_ended = [&](std::size_t index) {
        const Signal& signal = state.batches[index].signal;
        // Only a word can be read without the driver.
        if (signal.word == nullptr && resources.notices_reset()) return false;
        const CUresult result = signal.poll(resources.driver, issuer.timeline.stream);
        resources.note(result);
        return result == CUDA_SUCCESS;
    };
    // A batch with no work has no signal, and ends with the one before it.
    const auto past_empty = [&](std::size_t index) {
        while (index < end && state.batches[index].cost == 0) ++index;
        return index;
    };

    std::size_t known = past_empty(first);
    std::size_t unmet_word = known;
    for (; unmet_word < end; ++unmet_word) {
        if (state.batches[unmet_word].signal.word == nullptr) continue;
        if (!has_ended(unmet_word)) break;
        known = unmet_word + 1;
    }
    // A caller soon leaves the stream to the worker.
    if (known != first || unmet_word == first || (unmet_word < end && issuing == Issuing::by_caller))
        return past_empty(known);

    if (issuing == Issuing::by_polling_caller && unmet_word == end && state.batches.back().cost != 0) {
        if (state.is_lent || !has_passed(state.next_poll)) return first;
        const bool is_idle = has_ended(end - 1);
        state.next_poll = Clock::now() + state.poll_interval * (is_idle ? 1 : backoff_after_miss);
        if (is_idle) return end;
        if (end - first == 1 || ++state.polls % polls_per_search != 0) return first;
    }
    for (std::size_t ahead = (unmet_word - first - 1) * 7 / 8;; ahead /= 2) {
        while (state.batches[first + ahead].cost == 0) --ahead;
        if (has_ended(first + ahead)) return past_empty(first + ahead + 1);
        if (ahead == 0) return first;
    }
}

/// Runs ahead of retiring, so that the copier always has the next piece.
bool notice_signals(DeviceResources& resources, const Issuer& issuer, Issuing issuing) {
    Timeline& timeline = issuer.timeline;
    IssueState& state = issuer.state();
    const std::size_t before = state.signalled;
    const std::uint32_t cost_before = state.cost;
    for (const std::size_t ended = count_ended(resources, issuer, issuing); state.signalled < ended;
         ++state.signalled) {
        Batch& batch = state.batches[state.signalled];
        if (batch.signal.awaits_idle) --state.polling_batches;
        if (state.trace) state.trace->note_finished();
        state.cost -= batch.cost;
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
    if (state.cost != cost_before) resources.credits.refund(cost_before - state.cost);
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
        if (!state.spare_event) state.spare_event = std::move(batch.signal.event);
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
