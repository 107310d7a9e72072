// Many independent launches. Once the stream has run dry, its issuer deals them out to the stream's branches,
// as any thread would submit them, so that they are batched like all others.
#include "workers/issue/executor.hpp"
#include "workers/issue/steps/launch_table.hpp"

namespace sluice {
namespace {

/// The command's progress.
constexpr std::uint64_t begun = 1;
constexpr std::uint64_t given_up = 2;

/// False if the branch has no room.
bool submit_one(Timeline& branch, const ir::Kernel& kernel, const LaunchTable& table, std::uint64_t index) {
    Draft draft;
    ir::Address address = 0;
    const auto value_of = [&](std::size_t argument) { return table.value(argument, index, address); };
    return branch.draft_launch(draft, kernel, table.shape(index), value_of) &&
           branch.try_submit_or_release(draft) != 0;
}

/// One round: each branch with room for a whole hand gets one.
void deal(BatchBuilder& builder, const ir::LaunchMany& many) {
    const auto& table = *static_cast<const LaunchTable*>(builder.entry->attachment);
    const auto branches = builder.timeline.branches.opened();
    const std::uint64_t hand = std::min((many.count + branches.size() - 1) / branches.size(), Branches::hand);
    std::uint64_t& dealt = builder.state.dealt;
    for (const auto& branch : branches) {
        if (branch->last_submitted() - branch->retired() + hand > branch->options.capacity) continue;
        const std::uint64_t end = std::min(many.count, dealt + hand);
        while (dealt < end && submit_one(*branch, *many.kernel, table, dealt)) ++dealt;
    }
}

}  // namespace

Then step(BatchBuilder& builder, const ir::LaunchMany& many) {
    if (!builder.has_run_dry()) return Then::stop;
    if (!builder.claim()) return Then::go_on;
    if (builder.state.progress == 0) {
        builder.state.progress = begun;
        builder.state.dealt = 0;
    }

    Status trouble = builder.timeline.has_ended() ? builder.timeline.ending() : Status{};
    bool is_busy = false;
    for (const auto& branch : builder.timeline.branches.opened()) {
        if (trouble.ok())
            trouble = branch->has_ended() ? branch->ending()
                                          : branch->failures.failure_through(branch->last_submitted());
        is_busy |= branch->retired() < branch->last_submitted();
    }
    if (trouble.ok() && builder.state.dealt < many.count) {
        deal(builder, many);
        return Then::stop;
    }
    if (!trouble.ok() && builder.state.dealt > 0 &&
        std::exchange(builder.state.progress, given_up) != given_up) {
        for (const auto& branch : builder.timeline.branches.opened()) branch->cancel_all();
    }
    if (is_busy) return Then::stop;
    if (trouble.ok()) return builder.advance(Then::stop);
    for (const auto& branch : builder.timeline.branches.opened()) branch->try_submit(ir::Clear{});
    return builder.fail(trouble.code(), trouble.message());
}

}  // namespace sluice
