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

/// Before a stream is used that may run beside the program's: waits for other threads' blocking reads, as
/// creating a stream does without the shim. The shim may be making one with a kernel, which needs room on the
/// GPU.
void await_reads();

}  // namespace sluice::shim
