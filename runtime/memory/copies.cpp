#include "runtime/memory/copies.hpp"

#include "runtime/process/waiting.hpp"
#include "workers/stream/staging/feed.hpp"

namespace sluice::runtime {
namespace {

std::uint64_t try_submit_feed(const Stream& stream, const ir::Command& command, Feed& feed) {
    // A caller that may not block must not be left pouring behind other work.
    const bool may_block = stream.when_full == WhenFull::block && may_wait();
    const auto submit = [&] {
        return may_block || feed.holds_everything() ? stream.timeline->try_submit(command, &feed)
                                                    : stream.timeline->try_submit_if_idle(command, &feed);
    };
    return or_undo(submit, [&] { feed.discard(); });
}

template <class MakeDraft>
Expected<Ticket> submit_transfer(Handle stream, const char* name, MakeDraft draft) {
    return submit(stream, name, [&](Attempt& attempt) -> Taken {
        SLUICE_LET(transfer, draft(attempt));
        Timeline& timeline = *attempt.stream.timeline;
        return attempt.stream.client->pending_writes.submit_writing(
            transfer.written(), timeline, [&] { return timeline.try_submit_or_release(transfer.draft); });
    });
}

}  // namespace

Expected<Ticket> upload(Handle stream, const Place& destination, const ir::Region& source) {
    Feed* feed = nullptr;
    std::shared_ptr<Timeline> fed;
    auto ticket = enqueue(stream, "upload", [&](Attempt& attempt) -> Taken {
        SLUICE_LET(transfer, draft_upload(attempt, destination, source));
        const Draft& draft = transfer.draft;
        if (!std::holds_alternative<ir::Upload>(draft.command))
            return attempt.stream.timeline->try_submit_or_release(draft);
        feed = static_cast<Feed*>(draft.attachment);
        fed = attempt.stream.timeline;
        return try_submit_feed(attempt.stream, draft.command, *feed);
    });
    if (ticket.ok() && feed != nullptr) {
        if (const Status poured = feed->pour(*fed, source); !poured.ok()) return of_command("upload", poured);
    }
    return finish_if_synchronous(std::move(ticket));
}

Expected<Ticket> download(Handle stream, const ir::Region& destination, const Place& source) {
    return submit_transfer(stream, "download",
                           [&](Attempt& attempt) { return draft_download(attempt, destination, source); });
}

Expected<Ticket> download_counted(Handle stream, const Counted& counted) {
    return submit_transfer(stream, "download",
                           [&](Attempt& attempt) { return draft_counted_download(attempt, counted); });
}

Expected<Ticket> copy(Handle stream, const Place& destination, const Place& source, std::uint64_t size) {
    return submit_transfer(stream, "copy",
                           [&](Attempt& attempt) { return draft_copy(attempt, destination, source, size); });
}

Expected<Ticket> copy(Handle stream, const Route& route) {
    if (route.way == Route::Way::upload) return upload(stream, route.destination, route.host);
    if (route.way == Route::Way::download) return download(stream, route.host, route.source);
    return copy(stream, route.destination, route.source, route.size);
}

Expected<Ticket> fill(Handle stream, const Place& destination, std::uint64_t size, const void* pattern,
                      std::uint32_t pattern_size) {
    return submit_transfer(stream, "fill", [&](Attempt& attempt) {
        return draft_fill(attempt, destination, size, pattern, pattern_size);
    });
}

}  // namespace sluice::runtime
