// Commands that are one call of the driver.
#pragma once

#include "ir/command.hpp"
#include "workers/driver/driver.hpp"

namespace sluice {

/// The most entries of a hardware queue that a launch takes: 730 with 4 KB of arguments fill one, and 1,020
/// with none.
constexpr std::uint32_t launch_entries(std::uint32_t argument_bytes) {
    return 1 + (argument_bytes + 3584) / 4096;
}

/// The same for a launch, a plain copy, a fill or an event. A small upload's bytes may travel in the queue
/// itself.
std::uint32_t queue_entries(const ir::Command& command);

/// A launch, a copy that involves the GPU, or a fill.
CUresult issue_directly(const Driver& driver, CUstream stream, const ir::Command& command);

struct Transferred {
    CUresult result = CUDA_SUCCESS;
    /// How many driver calls succeeded.
    std::uint32_t calls = 0;
};

/// Issues `size` of the copy's bytes, from number `first` on. One side at least is device memory.
Transferred transfer(const Driver& driver, CUstream stream, const ir::Copy& copy, std::uint64_t first,
                     std::uint64_t size);

}  // namespace sluice
