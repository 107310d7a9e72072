#pragma once

#include "ir/command.hpp"
#include "workers/stream/staging/chunk_pool.hpp"

namespace sluice {

/// Has the CPU move `size` of the copy's bytes, from number `first` on.
void copy_on_host(const ir::Copy& copy, std::uint64_t first, std::uint64_t size);

/// The address to give a copy's staged side, so that its byte number `first` lies at `piece`.
inline ir::Address staged_base(const std::byte* piece, std::uint64_t first) {
    return reinterpret_cast<ir::Address>(piece) - first;
}

/// The two halves of a copy that goes by way of staging, in which its byte number `first` lies at `piece`.
inline ir::Copy with_staged_destination(ir::Copy copy, const std::byte* piece, std::uint64_t first = 0) {
    copy.destination = staged_base(piece, first);
    copy.to = copy.to.packed();
    return copy;
}
inline ir::Copy with_staged_source(ir::Copy copy, const std::byte* piece, std::uint64_t first = 0) {
    copy.source = staged_base(piece, first);
    copy.from = copy.from.packed();
    return copy;
}

/// Packs the bytes of `source`, from number `first` on, into a piece of staging.
inline void gather(std::span<std::byte> piece, const ir::Region& source, std::uint64_t first) {
    const ir::Copy whole{.source = source.start, .size = source.size, .from = source.strides};
    copy_on_host(with_staged_destination(whole, piece.data(), first), first, piece.size());
}

/// Captures `source`, of a chunk at most, as the source of the draft's copy. False if the share has no room.
bool stage(Share& share, const ir::Region& source, Draft& draft, Prospect prospect = Prospect::idle);

/// The driver returns at once from a pageable upload of this size.
inline constexpr std::size_t most_unpinned_upload_bytes = std::size_t{32} << 10U;

/// The copier moves this much in well under a millisecond, and then serves other streams.
inline constexpr std::uint64_t host_copy_piece_bytes = std::uint64_t{4} << 20U;

}  // namespace sluice
