#pragma once

#include "rows/rows.hpp"

namespace sluice::perf {

/// The rows that time examples beside their plain twins.
std::vector<Row> job_rows();

}  // namespace sluice::perf
