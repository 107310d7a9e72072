#include "workers/stream/staging/staging.hpp"

#include <bit>

namespace sluice {
namespace {

/// Copying this much takes a core several times as long as issuing its transfer takes the worker.
constexpr std::size_t least_chunk_bytes = std::size_t{256} << 10U;

/// Address space only: pages are touched as they are used.
constexpr std::size_t argument_pool_bytes = std::size_t{32} << 20U;
constexpr std::size_t argument_share_bytes = std::size_t{4} << 20U;
constexpr std::size_t argument_chunk_bytes = std::bit_ceil(ir::max_argument_bytes);

ChunkPool copy_pool(std::byte* memory, std::size_t size) {
    const std::size_t chunk =
        std::max(least_chunk_bytes, std::bit_ceil(size / (2 * Staging::most_share_chunks) + 1));
    return {{memory, size}, chunk, size / 2};
}

/// Uploads get two thirds: they are captured long before their turn, while downloads take room only when
/// issued.
std::size_t upload_bytes(std::size_t bytes) { return bytes * 2 / 3 / least_chunk_bytes * least_chunk_bytes; }

}  // namespace

Staging::Staging(std::size_t bytes)
    : pinned_(bytes),
      plain_(argument_pool_bytes),
      uploads(copy_pool(pinned_.data(), upload_bytes(bytes))),
      downloads(copy_pool(pinned_.data() + upload_bytes(bytes), bytes - upload_bytes(bytes))),
      arguments({plain_.data(), plain_.size()}, argument_chunk_bytes, argument_share_bytes) {}

Status Staging::pin(const Driver& driver) {
    pinned_.prefer_huge();
    CUdeviceptr address = 0;
    return sluice::pin(driver, pinned_.data(), pinned_.size(), pinning_, address);
}

}  // namespace sluice
