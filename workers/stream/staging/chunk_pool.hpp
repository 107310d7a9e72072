#pragma once

#include <span>
#include <vector>

#include "workers/base/threading/spin.hpp"
#include "workers/stream/queue/entry.hpp"

namespace sluice {

class Share;

/// A block of a pool, cut into pieces by the one stream that holds it. Each piece releases it once.
class Chunk final : public Attachment {
public:
    void release() noexcept override { release_many(1); }
    /// Takes the lock once, which a submitter may be wanting for each piece.
    void release_many(std::uint32_t count) noexcept override;

    [[nodiscard]] const std::byte* data() const { return data_; }

private:
    friend class ChunkPool;
    friend class Share;

    std::byte* data_ = nullptr;
    Share* holder_ = nullptr;
    std::uint32_t pieces_ = 0;
    /// Set for one from the heap.
    std::vector<std::byte> own_memory_;
};

struct Piece {
    std::byte* data = nullptr;
    Chunk* chunk = nullptr;

    explicit operator bool() const { return chunk != nullptr; }
};

/// How sure a stream that holds no chunk is to give one back soon, which decides how far it may empty a pool.
enum class Prospect {
    /// It could do without.
    optional,
    busy,
    /// Nothing is ahead of the piece on its stream.
    idle,
};

/// A fixed stretch of memory that streams borrow in chunks. No stream may hold more than its share, the last
/// quarter is kept for streams that hold none, and the last eighth for idle ones. Any thread may use it.
class ChunkPool {
public:
    /// Before its first use. One that `overflows` gives a stream that holds none a chunk from the heap, if it
    /// has to.
    void assign(std::span<std::byte> memory, std::size_t chunk_bytes, std::size_t share_bytes,
                bool overflows = false);

    [[nodiscard]] std::size_t chunk_bytes() const { return chunk_bytes_; }
    [[nodiscard]] std::size_t share_chunks() const { return share_chunks_; }
    [[nodiscard]] std::size_t bytes_in_use() const;

private:
    friend class Share;

    Chunk* take(std::size_t already_held, Prospect prospect);
    void give_back(Chunk& chunk);

    std::size_t chunk_bytes_ = 0;
    std::size_t share_chunks_ = 0;
    bool overflows_ = false;
    std::vector<Chunk> chunks_;
    mutable SpinLock lock_;
    /// A stack, so that the chunks in use stay few and warm.
    std::vector<Chunk*> free_;
};

/// One stream's use of a pool. It must outlive its pieces. Any thread may use it.
class Share {
public:
    explicit Share(ChunkPool& pool) : pool_(pool) {}

    /// The room that a piece takes in its chunk.
    static constexpr std::size_t padded(std::size_t size) { return (size + 63) / 64 * 64; }

    /// At most a chunk. Empty if the stream has to wait for room.
    Piece take(std::size_t size, Prospect prospect = Prospect::idle);
    bool is_empty() {
        const std::lock_guard lock(lock_);
        return held_ == 0;
    }

    [[nodiscard]] const ChunkPool& pool() const { return pool_; }

private:
    friend class Chunk;

    void release(Chunk& chunk, std::uint32_t pieces);

    ChunkPool& pool_;
    SpinLock lock_;
    Chunk* current_ = nullptr;
    std::size_t used_ = 0;
    std::size_t held_ = 0;
};

}  // namespace sluice
