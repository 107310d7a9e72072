// How each command is issued. A step issues the next command, or part of it, or leaves the stream parked.
#pragma once

#include "workers/issue/batch_builder.hpp"

namespace sluice {

Then step(Turn& turn, const ir::Mark& mark);
Then step(Turn& turn, const ir::LaunchMany& many);
Then step(Turn& turn, const ir::Copy& copy);
Then step(Turn& turn, const ir::Upload& upload);
Then step(Turn& turn, const ir::Download& download);
Then step(Turn& turn, const ir::CountedDownload& download);
Then step(Turn& turn, const ir::Fill& fill);
Then step(Turn& turn, const ir::Wait& wait);
Then step(Turn& turn, const ir::Event& use);
Then step(Turn& turn, const ir::Lend& lend);

/// A wait for another's event holds the stream even when it is skipped: a later free may rely on it.
Then skip(Turn& turn, const ir::Event& wait);

/// For a wait that has its verdict: whether the stream may go on, though the work may not have ended.
bool may_pass(Turn& turn, const ir::Wait& wait);

}  // namespace sluice
