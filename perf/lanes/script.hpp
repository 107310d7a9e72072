#pragma once

#include <functional>

#include "lanes/step.hpp"

namespace sluice::perf {

/// An endless program: the launch at each position. It is evaluated outside timed regions.
using Script = std::function<Step(std::uint64_t position)>;

/// One kernel on one thread, with new arguments every time.
Script changing(std::uint32_t kernel = tiny_kernel);

/// The same for a kernel that lasts this long.
Script lasting(std::uint8_t microseconds);

/// The tiny kernel, always with the same arguments.
Script unchanging();

/// Every shaped kernel in turn, each with a shape of its own. One argument of the cycle changes.
Script cycle();

/// Kernel, shape and arguments all random.
Script mixed();

/// The first `period` launches of `script`, over and over.
Script repeating(Script script, std::uint64_t period);

}  // namespace sluice::perf
