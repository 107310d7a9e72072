// Kept lists of commands that are submitted whole. They hold handles, which each submit checks afresh.
#pragma once

#include "runtime/groups/ring.hpp"
#include "runtime/submit/launch.hpp"

namespace sluice::runtime {

/// In place of a buffer handle, this plus n stands for argument n of the submit.
inline constexpr Handle first_parameter = Handle{15} << 60U;

inline bool is_parameter(const Argument& operand) { return operand.buffer >= first_parameter; }

/// One step of a group. Constant once added.
struct Member {
    using Operands = std::span<const Argument>;

    std::function<Expected<Transfer>(Attempt&, Operands)> draft;
    /// From this one on, operands that are not in buffers are values, and before it memory to copy.
    std::size_t first_value = SIZE_MAX;
    /// What a launch's arguments take when packed.
    std::uint64_t argument_bytes = 0;
    std::vector<Argument> operands{};
    /// The operands that are values point here.
    std::vector<std::byte> values{};
    /// If set, there is no `draft`: each operand is copied to an output of this ring.
    Handle ring = 0;

    [[nodiscard]] std::size_t commands() const { return ring != 0 ? operands.size() : 1; }
};

struct Group : Object {
    static constexpr Kind kind = Kind::group;
    using Object::Object;

    struct Contents {
        std::vector<std::shared_ptr<const Member>> members;
        std::vector<Handle> rings;
        std::size_t commands = 0;
        std::uint64_t parameter_count = 0;
        std::uint64_t value_bytes = 0;
    };

    Published<Contents> contents;
};

Expected<Handle> open_group(Handle client);
Status close_group(Handle handle);
/// Captures the operands that are values, but not those that are memory to copy.
Status add_to_group(Handle handle, Member member);

Status add_publishing(Handle handle, Handle ring, Arguments sources);

Expected<Ticket> submit_group(Handle stream, Handle group, Arguments arguments, FrameNumbers& numbers);
/// As a group that does nothing else.
Expected<Ticket> submit_publishing(Handle stream, Handle ring, Arguments sources, FrameNumbers& numbers);

}  // namespace sluice::runtime
