#pragma once

#include <array>
#include <atomic>

#include "workers/base/status.hpp"
#include "workers/stream/staging/staging.hpp"

namespace sluice {

/// The attachment of an ir::Upload: a ring of staging chunks that the submitting thread fills and the worker
/// sends. It holds its chunks from the start, so that no later command can starve it.
class Feed final : public Attachment {
public:
    /// Takes what staging the stream can have now. Null if that is none.
    static Feed* create(Timeline& timeline, std::uint64_t size);

    /// Whether pouring will never have to wait for the stream.
    [[nodiscard]] bool holds_everything() const { return ring_size_ == piece_count(); }

    /// Submitting thread: captures the source, and then lets go of the feed. It stops early if the command is
    /// skipped, and fails if the timeline ends.
    Status pour(Timeline& timeline, const ir::Region& source);
    /// In place of pour(), if the command was not accepted.
    void discard();

    /// Worker: the piece that starts at `offset`. Empty until it is filled.
    [[nodiscard]] std::span<const std::byte> filled_piece(std::uint64_t offset) const;
    /// Worker: the oldest piece has arrived, so that its chunk can be filled again.
    void recycle() { ++recycled_; }

    /// Either side gives up.
    void stop() { stopped_ = true; }
    [[nodiscard]] bool is_stopped() const { return stopped_; }

    void release() noexcept override;

private:
    Feed(Chunk* home, std::uint64_t size, std::size_t piece_bytes)
        : home_(home), size_(size), piece_bytes_(piece_bytes) {}

    [[nodiscard]] std::uint64_t piece_count() const { return (size_ + piece_bytes_ - 1) / piece_bytes_; }
    [[nodiscard]] std::span<std::byte> piece(std::uint64_t index) const;

    Chunk* home_;
    std::uint64_t size_;
    std::size_t piece_bytes_;
    std::size_t ring_size_ = 0;
    std::array<Piece, Staging::most_share_chunks> ring_{};
    std::atomic<std::uint64_t> filled_ = 0;
    std::atomic<std::uint64_t> recycled_ = 0;
    std::atomic<bool> stopped_ = false;
    /// The submitting thread and the command.
    std::atomic<int> holders_ = 2;
};

}  // namespace sluice
