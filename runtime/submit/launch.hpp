#pragma once

#include "runtime/objects/argument.hpp"
#include "runtime/submit/shapes.hpp"

namespace sluice::runtime {

Expected<Ticket> launch(Handle stream, Handle kernel, const Extents& extents, Arguments arguments);

/// The same launch, for a group.
Expected<Draft> draft_launch(Attempt& attempt, Handle kernel, const Extents& extents, Arguments arguments);

/// Checks that the stream can launch the kernel, with that many arguments.
Status check_kernel(const Kernel& kernel, const Stream& stream, std::size_t argument_count);
/// Checks the arguments, and writes them to `packed`, which is zeroed.
Status pack_arguments(const Attempt& attempt, const ir::Kernel& layout, Arguments arguments,
                      std::byte* packed);

}  // namespace sluice::runtime
