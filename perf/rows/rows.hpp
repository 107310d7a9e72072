#pragma once

#include <functional>
#include <vector>

#include "harness/result.hpp"

namespace sluice::perf {

struct Row {
    std::string id;
    std::string work;
    std::optional<double> least_ratio;
    std::function<Result(Gpu&)> measure;
    std::optional<Goal> goal = {};
    std::optional<Position> position = {};
};

/// In the order in which they must run.
std::vector<Row> all_rows();

/// A failure, a wrong result included, comes back as a result that has an error and no figures.
Result run_row(const Row& row, Gpu& gpu);

}  // namespace sluice::perf
