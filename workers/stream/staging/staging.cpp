#include "workers/stream/staging/staging.hpp"

#include <bit>
#include "workers/base/platform/heap.hpp"

namespace sluice {
namespace {

/// Copying this much takes a core several times as long as issuing its transfer takes the worker.
constexpr std::size_t least_chunk_bytes = std::size_t{256} << 10U;

/// Large copies are a quarter faster with these.
constexpr std::size_t usual_chunk_bytes = 2 * least_chunk_bytes;
/// Address space only: pages are touched as they are used.
constexpr std::size_t argument_pool_bytes = std::size_t{32} << 20U;
constexpr std::size_t argument_share_bytes = std::size_t{4} << 20U;
constexpr std::size_t argument_chunk_bytes = std::bit_ceil(ir::max_argument_bytes);

void assign_for_copies(ChunkPool& pool, std::byte* memory, std::size_t size) {
    const std::size_t chunk = std::max(size >= 16 * usual_chunk_bytes ? usual_chunk_bytes : least_chunk_bytes,
                                       std::bit_ceil(size / (2 * Staging::most_share_chunks) + 1));
    pool.assign({memory, size}, chunk, size / 2);
}

/// Uploads get two thirds: they are captured long before their turn, while downloads take room only when
/// issued.
std::size_t upload_bytes(std::size_t bytes) { return bytes * 2 / 3 / least_chunk_bytes * least_chunk_bytes; }

}  // namespace

Staging::Staging() : plain_(argument_pool_bytes) {
    arguments.assign({plain_.data(), plain_.size()}, argument_chunk_bytes, argument_share_bytes, true);
}

Status Staging::pin(const Driver& driver, std::size_t bytes) {
    {
        // It may be more than the machine has.
        const platform::WaitForMemory impatient(false);
        pinned_.emplace(bytes).prefer_huge();
    }
    assign_for_copies(uploads, pinned_->data(), upload_bytes(bytes));
    assign_for_copies(downloads, pinned_->data() + upload_bytes(bytes), bytes - upload_bytes(bytes));
    CUdeviceptr address = 0;
    return sluice::pin(driver, pinned_->data(), bytes, pinning_, address);
}

}  // namespace sluice
