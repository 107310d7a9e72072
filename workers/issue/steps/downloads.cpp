// Copies to pageable memory: the GPU fills a piece of staging, and the copier then delivers it.
#include "workers/driver/transfer.hpp"
#include "workers/issue/steps/steps.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice {
namespace {

/// Gives the batch staging for the command's next piece, and claims the command. Nothing if the step can go
/// ahead.
std::optional<Then> begin_piece(Turn& turn, std::size_t size, bool holds_stream) {
    if (!turn.may_call()) return Then::stop;
    const Piece piece = turn.timeline.downloads.take(size);
    if (!piece) return Then::stop;
    Track& track = turn.track;
    if (!turn.timeline.ledger.claim_download(track.next, turn.timeline.groups.ticket_of(track.next))) {
        piece.chunk->release();
        return Then::go_on;
    }
    if (track.progress == 0) {
        if (holds_stream) track.held_by = track.next;
        track.downloads.push_back(track.next);
        turn.issuer.hold_at(track.downloads.front());
    }
    turn.batch.staging = piece;
    return std::nullopt;
}

/// The command's progress also counts `preamble` bytes that are not the download's.
Then step_piece(Turn& turn, const ir::Download& download, std::uint64_t preamble) {
    const std::uint64_t first = turn.track.progress - preamble;
    const std::size_t size =
        std::min<std::uint64_t>(download.size - first, turn.timeline.downloads.pool().chunk_bytes());
    if (const std::optional<Then> then = begin_piece(turn, size, download.holds_stream)) return *then;

    const ir::Address staged = staged_base(turn.batch.staging.data, first);
    const ir::Copy fetch{.destination = staged,
                         .source = download.source,
                         .size = download.size,
                         .direction = ir::Direction::device_to_host,
                         .to = download.from.packed(),
                         .from = download.from};
    const ir::Copy delivery{.destination = reinterpret_cast<ir::Address>(download.destination),
                            .source = staged,
                            .size = download.size,
                            .direction = ir::Direction::host_to_host,
                            .to = download.to};
    turn.batch.copy_out = {delivery, first, size, turn.track.next, first + size == download.size};
    const Transferred done = transfer(turn.driver, turn.timeline.stream, fetch, first, size);
    return turn.finish_piece(done.result, done.calls, size, preamble + download.size);
}

Then fetch_count(Turn& turn, const ir::CountedDownload& download) {
    const std::uint8_t size = download.counter_size;
    if (const std::optional<Then> then = begin_piece(turn, size, download.holds_stream)) return *then;
    turn.batch.count_size = size;
    const CUresult result =
        turn.driver.copy_to_host(turn.batch.staging.data, download.counter, size, turn.timeline.stream);
    return turn.finish_piece(result, 1, size, no_number);
}

}  // namespace

Then step(Turn& turn, const ir::Download& download) {
    return download.size == 0 ? step(turn, ir::Mark{}) : step_piece(turn, download, 0);
}

Then step(Turn& turn, const ir::CountedDownload& download) {
    if (turn.track.progress == 0) return fetch_count(turn, download);
    if (turn.track.progress == download.counter_size && !turn.has_run_dry()) return Then::stop;
    const std::uint64_t items = turn.track.fetched_count;
    if (items > download.most_items) {
        return turn.fail(Code::out_of_bounds, text("the count is ", items, ", but there is room for only ",
                                                   download.most_items, " items"));
    }
    if (items == 0) turn.batch.copy_out = {{}, 0, 0, turn.track.next, true};
    const Then then =
        items == 0 ? turn.finish(CUDA_SUCCESS, Then::stop, 0)
                   : step_piece(turn, {download.destination, download.source, items * download.item_size},
                                download.counter_size);
    turn.batch.copy_out.report = download.items;
    turn.batch.copy_out.items = items;
    return then;
}

}  // namespace sluice
