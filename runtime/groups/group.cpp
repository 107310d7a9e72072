#include "runtime/groups/group.hpp"

namespace sluice::runtime {
namespace {

/// A whole group fits a lane of the queue, and its arguments fit a stream's share.
constexpr std::size_t most_commands = 512;
constexpr std::uint64_t most_value_bytes = std::uint64_t{1} << 20U;
constexpr std::uint64_t most_parameters = 65536;

bool is_value(const Member& member, std::size_t index) {
    return index >= member.first_value && member.operands[index].buffer == 0;
}

Status capture_values(Member& member) {
    std::uint64_t total = 0;
    for (std::size_t index = 0; index < member.operands.size(); ++index) {
        const Argument& operand = member.operands[index];
        if (!is_value(member, index)) continue;
        if (operand.value == nullptr)
            return failure(Code::invalid_argument, "argument ", index,
                           " is null: it has neither a value nor a buffer");
        total += std::min<std::uint64_t>(operand.size, UINT32_MAX);
    }
    if (total > ir::max_argument_bytes)
        return failure(Code::invalid_argument, "the values exceed the limit of ", ir::max_argument_bytes,
                       " bytes");
    member.values.resize(total + 1);
    std::byte* next = member.values.data();
    for (std::size_t index = 0; index < member.operands.size(); ++index) {
        Argument& operand = member.operands[index];
        if (!is_value(member, index)) continue;
        std::memcpy(next, operand.value, operand.size);
        operand.value = std::exchange(next, next + operand.size);
    }
    return {};
}

Status add(Group::Contents& contents, const std::shared_ptr<const Member>& member) {
    const std::uint64_t bytes = member->argument_bytes;
    if (contents.commands + member->commands() > most_commands ||
        contents.value_bytes + bytes > most_value_bytes) {
        return failure(Code::full, "a group holds at most ", most_commands, " commands, with ",
                       most_value_bytes, " bytes of arguments");
    }
    std::uint64_t parameters = contents.parameter_count;
    for (const Argument& operand : member->operands) {
        if (is_parameter(operand)) parameters = std::max(parameters, operand.buffer - first_parameter + 1);
    }
    if (parameters > most_parameters)
        return failure(Code::invalid_argument, "parameter ", parameters - 1, " exceeds the limit of ",
                       most_parameters - 1);
    if (member->ring != 0) {
        if (std::ranges::count(contents.rings, member->ring) != 0)
            return failure(Code::invalid_argument, "the group already publishes to this ring");
        if (contents.rings.size() == FrameNumbers::most_rings)
            return failure(Code::full, "a group publishes to at most ", FrameNumbers::most_rings, " rings");
        contents.rings.push_back(member->ring);
    }
    contents.members.push_back(member);
    contents.commands += member->commands();
    contents.parameter_count = parameters;
    contents.value_bytes += bytes;
    return {};
}

}  // namespace

Expected<Handle> open_group(Handle client) {
    SLUICE_LET(owner, hold<Client>(client));
    return enter_handle(std::make_shared<Group>(std::move(owner)));
}

Status close_group(Handle handle) { return withdraw<Group>(handle).status(); }

Status add_to_group(Handle handle, Member member) {
    SLUICE_LET(group, hold<Group>(handle));
    const auto kept = std::make_shared<Member>(std::move(member));
    SLUICE_TRY(capture_values(*kept));
    Status added;
    group->contents.change([&](Group::Contents& contents) { added = add(contents, kept); });
    return added;
}

Status add_publishing(Handle handle, Handle ring, Arguments sources) {
    SLUICE_LET(held, hold<Ring>(ring));
    SLUICE_TRY(held->check_count("sources", sources.count));
    Member member{.draft = {}, .ring = ring};
    for (std::size_t index = 0; index != sources.count; ++index) member.operands.push_back(sources[index]);
    return add_to_group(handle, std::move(member));
}

}  // namespace sluice::runtime
