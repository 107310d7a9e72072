// The commands that are one driver call each, and need nothing of the worker's.
#pragma once

#include "ir/command.hpp"
#include "workers/driver/driver.hpp"

namespace sluice {

/// How many entries of a hardware queue the call takes; 0 if the command is not one of these.
std::uint32_t direct_cost(const ir::Command& command);

/// Needs the context current, and a command that has a direct cost.
CUresult issue_directly(const Driver& driver, CUstream stream, const ir::Command& command);

}  // namespace sluice
