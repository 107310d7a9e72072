// Copies to pageable memory: the GPU fills a piece of staging, and the copier then delivers it.
#include "workers/driver/direct.hpp"
#include "workers/issue/executor.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice {
namespace {

/// Gives the batch staging for the command's next piece, and claims the command. Nothing if the step can go
/// ahead.
std::optional<Then> begin_piece(BatchBuilder& builder, std::size_t size, bool holds_stream) {
    if (!builder.may_call()) return Then::stop;
    const Prospect prospect = builder.has_run_dry() ? Prospect::idle : Prospect::busy;
    const Piece piece = size > 0 ? builder.timeline.downloads.take(size, prospect) : Piece{};
    if (size > 0 && !piece) return Then::stop;
    IssueState& state = builder.state;
    if (!builder.timeline.failures.claim_download(state.next,
                                                  builder.timeline.groups.ticket_of(state.next))) {
        if (piece) piece.chunk->release();
        return Then::go_on;
    }
    if (state.progress == 0) {
        if (holds_stream) state.held_by = state.next;
        state.downloads.push_back(state.next);
        builder.issuer.hold_at(state.downloads.front());
    }
    builder.batch.staging = piece;
    return std::nullopt;
}

/// The command's progress also counts `preamble` bytes that are not the download's.
Then step_piece(BatchBuilder& builder, const ir::Download& download, std::uint64_t preamble) {
    const std::uint64_t first = builder.state.progress - preamble;
    const std::size_t size =
        std::min<std::uint64_t>(download.size - first, builder.timeline.downloads.pool().chunk_bytes());
    if (const std::optional<Then> then = begin_piece(builder, size, download.holds_stream)) return *then;

    const ir::Copy whole{.destination = reinterpret_cast<ir::Address>(download.destination),
                         .source = download.source,
                         .size = download.size,
                         .direction = ir::Direction::device_to_host,
                         .to = download.to,
                         .from = download.from};
    const ir::Copy fetch = with_staged_destination(whole, builder.batch.staging.data, first);
    builder.batch.copy_out = {with_staged_source(whole, builder.batch.staging.data, first), first, size,
                              builder.state.next, first + size == download.size};
    const Transferred done = transfer(builder.driver, builder.timeline.stream, fetch, first, size);
    return builder.finish_piece(done.result, done.calls, size, preamble + download.size);
}

/// The copier does it all, once the stream has run dry.
Then step_from_host(BatchBuilder& builder, const ir::Download& download) {
    if (!builder.has_run_dry()) return Then::stop;
    if (const std::optional<Then> then = begin_piece(builder, 0, true)) return *then;
    const std::uint64_t first = builder.state.progress;
    const std::size_t size = std::min(download.size - first, host_copy_piece_bytes);
    const ir::Copy copy{.destination = reinterpret_cast<ir::Address>(download.destination),
                        .source = download.source,
                        .size = download.size,
                        .direction = ir::Direction::host_to_host,
                        .to = download.to,
                        .from = download.from};
    builder.batch.copy_out = {copy, first, size, builder.state.next, first + size == download.size};
    return builder.finish_piece(CUDA_SUCCESS, 0, size, download.size);
}

Then fetch_count(BatchBuilder& builder, const ir::CountedDownload& download) {
    const std::uint8_t size = download.counter_size;
    if (const std::optional<Then> then = begin_piece(builder, size, download.holds_stream)) return *then;
    builder.batch.count_size = size;
    const CUresult result = builder.driver.copy_to_host(builder.batch.staging.data, download.counter, size,
                                                        builder.timeline.stream);
    return builder.finish_piece(result, 1, size, no_number);
}

}  // namespace

Then step(BatchBuilder& builder, const ir::Download& download) {
    if (download.size == 0) return step(builder, ir::Mark{});
    return download.is_on_host ? step_from_host(builder, download) : step_piece(builder, download, 0);
}

Then step(BatchBuilder& builder, const ir::CountedDownload& download) {
    if (builder.state.progress == 0) return fetch_count(builder, download);
    if (builder.state.progress == download.counter_size && !builder.has_run_dry()) return Then::stop;
    const std::uint64_t items = builder.state.fetched_count;
    if (items > download.most_items) {
        return builder.fail(Code::out_of_bounds, text("the count is ", items, ", but there is room for only ",
                                                      download.most_items, " items"));
    }
    if (items == 0) builder.batch.copy_out = {{}, 0, 0, builder.state.next, true};
    const Then then =
        items == 0 ? builder.finish(CUDA_SUCCESS, Then::stop, 0)
                   : step_piece(builder, {download.destination, download.source, items * download.item_size},
                                download.counter_size);
    builder.batch.copy_out.report = download.items;
    builder.batch.copy_out.items = items;
    return then;
}

}  // namespace sluice
