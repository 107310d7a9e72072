#include "workers/issue/retirer.hpp"

#include <cstring>

#include "workers/issue/stream_trace.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice {
namespace {

/// Runs ahead of retiring, so that the copier always has the next piece.
bool notice_signals(Equipment& equipment, const Issuer& issuer, Issuing issuing) {
    Timeline& timeline = issuer.timeline;
    Track& track = issuer.state();
    const std::size_t before = track.signalled;
    const auto has_ended = [&](const Batch& batch) {
        if (equipment.has_ended) return true;
        // Only a word can be read without the driver.
        if (batch.cost != 0 && batch.signal.word == nullptr && equipment.notices_reset()) return false;
        const CUresult result = equipment.completion.poll(timeline.stream, batch.signal);
        equipment.note(result);
        return result == CUDA_SUCCESS;
    };
    // Each question contends for the driver, and the latest batch's answer holds for all.
    const bool asks_once = issuing == Issuing::by_polling_caller && before < track.batches.size() &&
                           track.batches.back().signal.event;
    if (asks_once && (track.is_lent || !has_ended(track.batches.back()))) return false;
    for (; track.signalled < track.batches.size(); ++track.signalled) {
        Batch& batch = track.batches[track.signalled];
        if (!asks_once && !has_ended(batch)) break;
        if (track.trace) track.trace->note_finished();
        track.cost -= batch.cost;
        if (batch.cost != 0) equipment.credits.refund(batch.cost);
        if (batch.copy_out) {
            // The timeline may be gone as soon as the copy-out is counted, but the doorbell outlives the
            // copier.
            equipment.copier.post([&timeline, &doorbell = equipment.doorbell, piece = batch.copy_out] {
                timeline.copy_out(piece);
                doorbell.ring();
            });
            batch.copy_outs = ++track.copy_outs;
        }
    }
    return track.signalled != before;
}

}  // namespace

bool retire_batches(Equipment& equipment, const Issuer& issuer, Issuing issuing) {
    Timeline& timeline = issuer.timeline;
    Track& track = issuer.state();
    const bool noticed = notice_signals(equipment, issuer, issuing);

    std::optional<std::uint64_t> last;
    bool fed = false;
    while (track.signalled > 0 && track.batches.front().copy_outs <= timeline.copy_outs_done()) {
        Batch& batch = track.batches.front();
        equipment.completion.recycle(batch.signal.event);
        if (batch.count_size > 0) {
            track.fetched_count = 0;
            std::memcpy(&track.fetched_count, batch.staging.data, batch.count_size);
        }
        if (batch.staging) batch.staging.chunk->release();
        if (batch.feed != nullptr) {
            batch.feed->recycle();
            fed = true;
        }
        if (batch.ends_with_free) issuer.note_free_retired();
        last = batch.last;
        track.batches.pop_front();
        --track.signalled;
    }
    if (!last) return noticed;

    track.backlog.retire_through(*last);
    issuer.publish_retired(*last);
    if (!track.downloads.empty()) {
        while (!track.downloads.empty() && track.downloads.front() <= *last) track.downloads.pop_front();
        issuer.hold_at(track.downloads.empty() ? no_number : track.downloads.front());
    }
    if (fed) timeline.notify();
    return true;
}

}  // namespace sluice
