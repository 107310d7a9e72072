#pragma once

#include "runtime/objects/argument.hpp"
#include "runtime/submit/shapes.hpp"

namespace sluice::runtime {

Expected<Ticket> launch(Handle stream, Handle kernel, const Extents& extents, Arguments arguments);
/// The same launch, for a group. `draft` is new.
Status draft_launch(Attempt& attempt, Handle kernel, const Extents& extents, Arguments arguments,
                    Draft& draft);

/// Checks that the stream can launch the kernel, with that many arguments.
Status check_kernel(const Kernel& kernel, const Stream& stream, std::size_t argument_count);

/// Gives ir::Kernel::pack each argument's value, or null and a status.
struct CheckedValues {
    const void* operator()(std::size_t index);

    const Attempt& attempt;
    const Kernel& kernel;
    Arguments arguments;
    Status status{};
    ir::Address address = 0;
};

struct ManyLaunches {
    Handle kernel = 0;
    std::uint64_t count = 0;
    /// 1 or `count` shapes, by index.
    std::uint64_t shape_count = 1;
    std::function<Extents(std::uint64_t)> shape;
    /// The first launch's arguments, and how many bytes each value or place lies from the last one's. Without
    /// strides, all launches have the same.
    Arguments arguments;
    const std::uint64_t* strides = nullptr;
};

Expected<Ticket> launch_many(Handle stream, const ManyLaunches& many);

}  // namespace sluice::runtime
