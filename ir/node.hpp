#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "ir/command.hpp"

namespace sluice::ir {

/// What must be patched to turn a node into a launch.
enum class Change : std::uint8_t { none, arguments, kernel_or_shape };

/// The launch that one node of a graph currently performs.
class Node {
public:
    explicit Node(const Launch& launch) { assign(launch); }

    void assign(const Launch& launch) {
        if (!launch.is_inline()) outside_.assign(launch.arguments().begin(), launch.arguments().end());
        launch_ = launch;
    }

    [[nodiscard]] Change change_to(const Launch& launch) const {
        if (launch.kernel != launch_.kernel || launch.shape != launch_.shape) return Change::kernel_or_shape;
        const bool same =
            launch.is_inline()
                ? std::memcmp(&launch.inline_arguments, &launch_.inline_arguments, Launch::inline_bytes) == 0
                : std::memcmp(launch.outside_arguments, outside_.data(), outside_.size()) == 0;
        return same ? Change::none : Change::arguments;
    }

    [[nodiscard]] bool overlaps() const { return launch_.shape.overlaps(); }

    /// Valid until the node changes or moves.
    [[nodiscard]] Launch launch() const {
        Launch copy = launch_;
        if (!copy.is_inline()) copy.outside_arguments = outside_.data();
        return copy;
    }

private:
    Launch launch_;
    std::vector<std::byte> outside_;
};

}  // namespace sluice::ir
