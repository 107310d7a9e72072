#pragma once

#include "front/protocol.h"

namespace sluice::shim {

/// Call it once, when the real driver is open.
sluice_dispatch_type start_dispatching(const sluice_front& front);

}  // namespace sluice::shim
