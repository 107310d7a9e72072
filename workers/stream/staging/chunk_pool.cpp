#include "workers/stream/staging/chunk_pool.hpp"

#include <mutex>
#include <utility>

namespace sluice {
namespace {

constexpr std::size_t most_prefetched_bytes = 512;

}  // namespace

void Chunk::release_many(std::uint32_t count) noexcept { holder_->release(*this, count); }

void ChunkPool::assign(std::span<std::byte> memory, std::size_t chunk_bytes, std::size_t share_bytes,
                       bool overflows) {
    chunk_bytes_ = chunk_bytes;
    share_chunks_ = share_bytes / chunk_bytes;
    overflows_ = overflows;
    chunks_.resize(memory.size() / chunk_bytes);
    free_.clear();
    free_.reserve(chunks_.size());
    for (std::size_t index = chunks_.size(); index-- > 0;) {
        chunks_[index].data_ = &memory[index * chunk_bytes];
        free_.push_back(&chunks_[index]);
    }
}

std::size_t ChunkPool::bytes_in_use() const {
    const std::lock_guard lock(lock_);
    return (chunks_.size() - free_.size()) * chunk_bytes_;
}

Chunk* ChunkPool::take(std::size_t already_held, Prospect prospect) {
    if (already_held >= share_chunks_) return nullptr;
    const std::size_t kept_eighths =
        already_held > 0 ? 2 : std::array{4U, 1U, 0U}[static_cast<std::size_t>(prospect)];
    if (const std::lock_guard lock(lock_); free_.size() > chunks_.size() * kept_eighths / 8) {
        Chunk* chunk = free_.back();
        free_.pop_back();
        return chunk;
    }
    if (!overflows_ || already_held > 0) return nullptr;
    auto chunk = std::make_unique<Chunk>();
    chunk->own_memory_.resize(chunk_bytes_);
    chunk->data_ = chunk->own_memory_.data();
    return chunk.release();
}

void ChunkPool::give_back(Chunk& chunk) {
    if (!chunk.own_memory_.empty()) return delete &chunk;
    const std::lock_guard lock(lock_);
    free_.push_back(&chunk);
}

Piece Share::take(std::size_t size, Prospect prospect) {
    size = padded(size);
    const std::lock_guard lock(lock_);
    if (current_ == nullptr || used_ + size > pool_.chunk_bytes()) {
        Chunk* fresh = pool_.take(held_, prospect);
        if (fresh == nullptr) return {};
        ++held_;
        fresh->holder_ = this;
        current_ = fresh;
        used_ = 0;
    }
    ++current_->pieces_;
    // The next piece is likely to be as small, and its lines were last read by the GPU or the worker.
    for (std::size_t offset = 0; offset < size && size <= most_prefetched_bytes; offset += 64)
        platform::prefetch_for_write(current_->data_, used_ + size + offset);
    return {current_->data_ + std::exchange(used_, used_ + size), current_};
}

void Share::release(Chunk& chunk, std::uint32_t pieces) {
    const std::lock_guard lock(lock_);
    chunk.pieces_ -= pieces;
    if (chunk.pieces_ > 0) return;
    if (current_ == &chunk) current_ = nullptr;
    --held_;
    pool_.give_back(chunk);
}

}  // namespace sluice
