// What the C interface needs of the shim, where there is one.
#pragma once

#include <functional>

#include "workers/base/status.hpp"

namespace sluice::shim {

/// The shim drops its workers and all that it has learnt through them, and starts none until `release` has
/// returned.
Status without_workers(const std::function<Status()>& release);

/// Has the driver given all that the shim has accepted from the program.
void catch_up();

}  // namespace sluice::shim
