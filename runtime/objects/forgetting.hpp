// Ending the use of __global__ functions whose library is about to be unloaded. Any thread may call these.
#pragma once

#include "runtime/objects/kernel.hpp"

namespace sluice::runtime {

/// Notes that `kernel`, on this device of its client, stands for the function.
void remember_kernel(const void* function, Handle handle, const std::shared_ptr<Kernel>& kernel,
                     Device& device);

/// Launches get until the deadline to be issued. A timeout means that a worker may still be using a function.
Status forget_kernels(std::span<const void* const> functions, Time deadline);

}  // namespace sluice::runtime
