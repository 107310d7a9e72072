#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::platform {

/// Copies one piece of a transfer of `transfer_size` bytes. A transfer too large for a core's cache is
/// written past it, which memcpy does only when it sees the whole size; on a Xeon that is a quarter faster.
void copy_piece(std::byte* destination, const std::byte* source, std::size_t size,
                std::uint64_t transfer_size);

}  // namespace sluice::platform
