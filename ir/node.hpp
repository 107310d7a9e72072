#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "ir/command.hpp"

namespace sluice::ir {

/// What must be patched to turn a node into a launch.
enum class Change : std::uint8_t { none, arguments, kernel_or_shape, impossible };

/// The launch that one node of a graph currently performs.
class Node {
public:
    explicit Node(const Launch& launch) : room_(room_for(launch)) { assign(launch); }

    /// For arguments, in a node that is built of the launch. Driver 580 accepts a patch that makes them much
    /// larger, but a few such graphs in a thousand then run with the wrong ones.
    static std::uint32_t room_for(const Launch& launch) {
        return std::max(launch.kernel->argument_bytes, Launch::inline_bytes);
    }

    void assign(const Launch& launch) {
        if (!launch.is_inline()) outside_.assign(launch.arguments().begin(), launch.arguments().end());
        launch_ = launch;
    }

    [[nodiscard]] Change change_to(const Launch& launch) const {
        if (launch.kernel != launch_.kernel || launch.shape != launch_.shape) {
            // A mode is in the node's attributes and edges, which a patch leaves as they are.
            const bool keeps_mode = launch.shape.mode == launch_.shape.mode && !launch.shape.has_attributes();
            return keeps_mode && launch.kernel->argument_bytes <= room_ ? Change::kernel_or_shape
                                                                        : Change::impossible;
        }
        const bool same =
            launch.is_inline()
                ? std::memcmp(&launch.inline_arguments, &launch_.inline_arguments, Launch::inline_bytes) == 0
                : std::memcmp(launch.outside_arguments, outside_.data(), outside_.size()) == 0;
        return same ? Change::none : Change::arguments;
    }

    /// Valid until the node changes or moves.
    [[nodiscard]] Launch launch() const {
        Launch copy = launch_;
        if (!copy.is_inline()) copy.outside_arguments = outside_.data();
        return copy;
    }

private:
    std::uint32_t room_;
    Launch launch_;
    std::vector<std::byte> outside_;
};

}  // namespace sluice::ir
