// A command that the driver refuses on the worker stays with its timeline until a call reports it. Any thread
// may use these.
#pragma once

#include <memory>

#include "workers/device/worker.hpp"

namespace sluice::shim {

/// The driver has just refused one of its commands.
void keep_late_failure(Timeline& timeline);

/// Reports one, once: of that stream, or with null of any stream of the context.
CUresult take_late_failure(CUcontext context, CUstream stream);

/// The handle now names another stream.
void detach_late_failures(CUstream stream);

}  // namespace sluice::shim
