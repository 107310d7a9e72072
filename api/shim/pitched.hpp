// Reads the driver's descriptions of pitched copies.
#pragma once

#include <cuda.h>

#include <optional>

#include "ir/command.hpp"

namespace sluice::shim {

/// A copy of one slice of linear memory, if the driver is certain to accept its shape. Its direction is
/// `peer` unless the request names one.
std::optional<ir::Copy> read_request(const CUDA_MEMCPY2D& request);
std::optional<ir::Copy> read_request(const CUDA_MEMCPY3D& request);

}  // namespace sluice::shim
