// Checks a launch's grid, block and options against its kernel.
#pragma once

#include "runtime/submit/submit.hpp"

namespace sluice::runtime {

struct Extents {
    std::array<std::uint32_t, 3> grid{};
    std::array<std::uint32_t, 3> block{};
    std::uint32_t shared_bytes = 0;
    /// Zeros for none.
    std::array<std::uint32_t, 3> cluster{};
    std::uint32_t flags = 0;

    static constexpr std::uint32_t cooperative = 1;
    static constexpr std::uint32_t awaits_previous = 2;
};

/// The part of check_extents for large shared memory, clusters and cooperation.
Status check_options(Attempt& attempt, const Kernel& kernel, const Extents& extents, std::uint32_t threads);

inline Status check_extents(Attempt& attempt, const Kernel& kernel, const Extents& extents) {
    constexpr std::array axes{"x", "y", "z"};
    std::uint64_t threads = 1;
    for (const std::uint32_t size : extents.block)
        threads = std::min<std::uint64_t>(threads * size, UINT32_MAX);
    if (threads > kernel.most_threads) {
        return failure(Code::invalid_shape, "block of ", threads, " threads exceeds the limit of ",
                       kernel.most_threads);
    }
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        // Zero wraps round, and so fails the same test.
        if (extents.grid[axis] - 1 >= kernel.most_grid[axis]) {
            return failure(Code::invalid_shape, "grid size ", extents.grid[axis], " in ", axes[axis],
                           " is not between 1 and the limit of ", kernel.most_grid[axis]);
        }
        if (extents.block[axis] - 1 >= kernel.most_block[axis]) {
            return failure(Code::invalid_shape, "block size ", extents.block[axis], " in ", axes[axis],
                           " is not between 1 and the limit of ", kernel.most_block[axis]);
        }
    }
    const bool has_options = (extents.cluster[0] | extents.cluster[1] | extents.cluster[2] |
                              (extents.flags & ~Extents::awaits_previous) | kernel.fixed_cluster[0]) != 0;
    if (!has_options && extents.shared_bytes <= kernel.most_shared_bytes) [[likely]]
        return {};
    return check_options(attempt, kernel, extents, static_cast<std::uint32_t>(threads));
}

/// The extents must have passed the check.
inline ir::Shape shape_of(const Kernel& kernel, const Extents& extents) {
    std::uint16_t mode = ir::Shape::mode_of(extents.cluster, (extents.flags & Extents::cooperative) != 0);
    if (extents.flags == Extents::awaits_previous && kernel.can_await) mode |= ir::Shape::overlapping;
    const auto block = [&](std::size_t axis) { return static_cast<std::uint16_t>(extents.block[axis]); };
    return {extents.grid[0], extents.grid[1], extents.grid[2], extents.shared_bytes,
            block(0),        block(1),        block(2),        mode};
}

}  // namespace sluice::runtime
