#pragma once

#include "runtime/submit/launch.hpp"

namespace sluice::runtime {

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
