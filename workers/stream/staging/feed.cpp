#include "workers/stream/staging/feed.hpp"

#include "workers/base/platform/heap.hpp"
#include "workers/stream/staging/host_copy.hpp"
#include "workers/stream/timeline.hpp"

namespace sluice {
namespace {

/// For an upload that cannot be held whole: enough to keep the transfer going, and few enough to stay in
/// cache.
constexpr std::uint64_t streaming_chunks = 8;

}  // namespace

Feed* Feed::create(Timeline& timeline, std::uint64_t size) {
    const Piece home = timeline.arguments.take(sizeof(Feed));
    if (!home) return nullptr;
    const ChunkPool& pool = timeline.uploads.pool();
    auto* feed = new (home.data) Feed(home.chunk, size, pool.chunk_bytes());
    const std::uint64_t wanted =
        feed->piece_count() <= pool.share_chunks() ? feed->piece_count() : streaming_chunks;
    while (feed->ring_size_ < wanted) {
        const Piece piece = timeline.uploads.take(pool.chunk_bytes(), timeline.prospect());
        if (!piece) break;
        feed->ring_[feed->ring_size_++] = piece;
    }
    if (feed->ring_size_ > 0) return feed;
    feed->discard();
    return nullptr;
}

Status Feed::pour(Timeline& timeline, const ir::Region& source) {
    const platform::WaitForMemory patient;
    const trace::Span span("feed an upload through staging", timeline.id);
    Status status;
    if (!holds_everything()) ++timeline.counters.stalls;
    for (std::uint64_t index = 0; index < piece_count(); ++index) {
        const auto has_room = [&] { return index < recycled_ + ring_size_; };
        timeline.wait_until([&] { return has_room() || stopped_ || timeline.has_ended(); }, never);
        if (timeline.has_ended()) {
            status = timeline.ending();
            stop();
        }
        if (stopped_) break;
        gather(piece(index), source, index * piece_bytes_);
        ++filled_;
        timeline.hub().doorbell.ring();
    }
    release();
    return status;
}

void Feed::discard() {
    holders_ = 1;
    release();
}

std::span<std::byte> Feed::piece(std::uint64_t index) const {
    return {ring_[index % ring_size_].data,
            std::min<std::uint64_t>(piece_bytes_, size_ - index * piece_bytes_)};
}

std::span<const std::byte> Feed::filled_piece(std::uint64_t offset) const {
    const std::uint64_t index = offset / piece_bytes_;
    return index < filled_ ? piece(index) : std::span<std::byte>();
}

void Feed::release() noexcept {
    if (--holders_ > 0) return;
    for (const Piece& piece : std::span(ring_).first(ring_size_)) piece.chunk->release();
    home_->release();
}

}  // namespace sluice
