#pragma once

#include <optional>

#include "workers/issue/batch_builder.hpp"

namespace sluice {

/// Issues the next launches, with small copies among them, as a graph, and has graphs built that would pay.
/// Nothing if the next command is to go direct instead.
std::optional<Then> step_by_graph(BatchBuilder& builder);

}  // namespace sluice
