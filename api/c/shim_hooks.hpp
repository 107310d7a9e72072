// What the C interface needs of the shim, where there is one.
#pragma once

namespace sluice::shim {

/// The shim drops its workers, and all that it has learnt through them. Drain first.
void forget_workers();

}  // namespace sluice::shim
