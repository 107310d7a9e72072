// The functions that the application has launched, and the shapes that the driver has accepted for them.
#pragma once

#include "runtime/objects/kernel.hpp"
#include "streams.hpp"

namespace sluice::shim {

/// Of a CUfunction or a CUkernel. Empty for neither.
std::string name_of(void* handle);

/// The kernel, if the driver is certain to accept this launch of it.
const ir::Kernel* find_launchable(const ReadSection& section, CUcontext context, CUfunction function,
                                  const ir::Shape& shape);

/// How many calls that change a function's attributes have begun, and how many have ended.
inline std::atomic<std::uint64_t> changes_begun = 0;
inline std::atomic<std::uint64_t> changes_ended = 0;

/// After the driver has accepted a direct launch, before which so many changes had ended. A launch that
/// overlapped a change shows nothing.
void learn_launch(const Gpu& gpu, CUfunction function, const ir::Shape& shape, std::uint64_t ended_before);

/// Drops all that was validated or built, because handles may be reused or may mean something else from now
/// on.
void forget_kernels();

}  // namespace sluice::shim
