#pragma once

#include "workers/issue/batch_builder.hpp"

namespace sluice {

/// One round for a stream, by whoever holds it, with the context current: takes in its new commands, issues a
/// batch, and retires what has finished. False if nothing moved. It makes no call that waits for the GPU.
bool serve(DeviceResources& resources, const Issuer& issuer, Issuing issuing);

}  // namespace sluice
