#pragma once

#include <optional>

#include "workers/base/platform/pages.hpp"
#include "workers/driver/context.hpp"
#include "workers/stream/staging/chunk_pool.hpp"

namespace sluice {

/// One worker's pools. Uploads and downloads have one each, so that neither can starve the other.
class Staging {
public:
    /// With less, a pool has too few chunks to keep both a share and a reserve.
    static constexpr std::size_t least_bytes = std::size_t{3} << 20U;
    static constexpr std::size_t most_share_chunks = 256;

    Staging();

    /// Both need the context current, and can wait for the GPU. The memory stays valid when unpinned.
    Status pin(const Driver& driver, std::size_t bytes);
    void unpin() { pinning_ = {}; }

private:
    std::optional<platform::Pages> pinned_;
    platform::Pages plain_;
    Pinning pinning_;

public:
    ChunkPool uploads;
    ChunkPool downloads;
    /// Not pinned: for arguments that do not fit inline, and for small attachments.
    ChunkPool arguments;
};

}  // namespace sluice
