#include "runtime/memory/copies.hpp"

#include "runtime/process/waiting.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice::runtime {

Expected<Feed*> stage_source(Timeline& timeline, Transfer& transfer) {
    const std::uint64_t size = transfer.source.size;
    if (size == 0) return nullptr;
    if (!timeline.has_room()) return lacks_room();
    auto& copy = std::get<ir::Copy>(transfer.draft.command);
    // A few bytes on each of many streams must not take up the chunks that larger uploads need.
    const bool needs_no_pinning = size <= most_unpinned_upload_bytes && copy.to.is_plain();
    if (size <= timeline.uploads.pool().chunk_bytes()) {
        if (stage(timeline.uploads, transfer.source, transfer.draft,
                  needs_no_pinning ? Prospect::optional : timeline.prospect()))
            return nullptr;
        copy.is_pageable = needs_no_pinning && timeline.uploads.is_empty();
        return copy.is_pageable && stage(timeline.arguments, transfer.source, transfer.draft) ? Status{}
                                                                                              : lacks_room();
    }
    Feed* const feed = Feed::create(timeline, size);
    if (feed == nullptr) return lacks_room();
    transfer.draft = {
        ir::Upload{copy.destination, size, copy.to, copy.direction == ir::Direction::host_to_host}, feed};
    return feed;
}

Taken try_submit_transfer(const Attempt& attempt, Expected<Transfer> drafted, Pouring& pouring) {
    SLUICE_LET(transfer, std::move(drafted));
    const Stream& stream = attempt.stream;
    Timeline& timeline = *stream.timeline;
    SLUICE_LET(feed, stage_source(timeline, transfer));
    pouring = {feed, feed != nullptr ? stream.timeline : nullptr, transfer.source};
    // A caller that may not block must not be left pouring behind other work.
    const bool needs_idle =
        feed != nullptr && !feed->holds_everything() && !(stream.when_full == WhenFull::block && may_wait());
    const Draft& draft = transfer.draft;
    const auto submit = [&] {
        return needs_idle ? timeline.try_submit_if_idle(draft.command, feed)
                          : timeline.try_submit(draft.command, draft.attachment);
    };
    return or_undo(
        [&] { return stream.client->pending_writes.submit_writing(transfer.written(), timeline, submit); },
        [&] { feed != nullptr ? feed->discard() : draft.release(); });
}

}  // namespace sluice::runtime
