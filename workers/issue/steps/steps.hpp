// How each command is issued. A step issues the next command, or part of it, or leaves the stream parked.
#pragma once

#include "workers/issue/batch_builder.hpp"

namespace sluice {

Then step(BatchBuilder& builder, const ir::Mark& mark);
Then step(BatchBuilder& builder, const ir::LaunchMany& many);
Then step(BatchBuilder& builder, const ir::Copy& copy);
Then step(BatchBuilder& builder, const ir::Upload& upload);
Then step(BatchBuilder& builder, const ir::Download& download);
Then step(BatchBuilder& builder, const ir::CountedDownload& download);
Then step(BatchBuilder& builder, const ir::Fill& fill);
Then step(BatchBuilder& builder, const ir::Wait& wait);
Then step(BatchBuilder& builder, const ir::Event& use);
Then step(BatchBuilder& builder, const ir::Lend& lend);

/// A wait for another's event holds the stream even when it is skipped: a later free may rely on it.
Then skip(BatchBuilder& builder, const ir::Event& wait);

/// For a wait that has its verdict: whether the stream may go on, though the work may not have ended.
bool may_pass(BatchBuilder& builder, const ir::Wait& wait);

}  // namespace sluice
