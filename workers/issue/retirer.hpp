#pragma once

#include "workers/issue/batch_builder.hpp"

namespace sluice {

/// Hands finished pieces to the copier, releases what finished commands held, and wakes their waiters.
/// False if nothing had finished.
bool retire_batches(DeviceResources& resources, const Issuer& issuer, Issuing issuing);

}  // namespace sluice
