// The driver stages a pageable copy on the calling thread alone. Several threads are three times as fast.
#pragma once

#include "routing.hpp"

namespace sluice::shim {

inline constexpr std::size_t least_large_copy = std::size_t{2} << 20U;

/// Makes the whole of a copy between pageable and device memory, and waits for it. Nothing if it is to go
/// direct.
Answer copy_through_staging(Route& route, const ir::Copy& copy, bool is_blocking);

}  // namespace sluice::shim
