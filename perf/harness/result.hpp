#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare.hpp"

namespace sluice::perf {

struct Unit {
    const char* name;
    bool higher_is_better;
};

inline constexpr Unit microseconds_unit{"us", false};
inline constexpr Unit launch_rate_unit{"launches/s", true};
inline constexpr Unit request_rate_unit{"requests/s", true};
inline constexpr Unit iteration_rate_unit{"iterations/s", true};
inline constexpr Unit step_rate_unit{"steps/s", true};
inline constexpr Unit bandwidth_unit{"GB/s", true};

/// One line of the report.
struct Result {
    std::string id;
    std::string unit;
    std::map<Side, std::vector<double>> blocks;  ///< a side's figure is the median of these
    std::optional<double> ratio;                 ///< above 1, Sluice is better
    std::string must;                            ///< the target in words, if there is one
    bool met = true;
    std::map<std::string, double> notes;     ///< further figures of this row alone
    std::map<std::string, double> counters;  ///< of Sluice's blocks
    std::string error;                       ///< if set, there are no figures

    void require_ratio(double least);
    void require(const std::string& target, bool holds);
};

Result summarise(const Comparison& comparison, Unit unit);

/// Three significant digits, with k or M for large values.
std::string brief(double value);

}  // namespace sluice::perf
