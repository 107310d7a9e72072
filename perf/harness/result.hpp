#pragma once

#include <array>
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

/// What is hoped for beyond the target. It is reported, but not required.
struct Goal {
    double ratio;
    Side against = Side::plain;  ///< any other side's figure must be a rate
};

/// Where a row lies in a sweep.
struct Position {
    const char* axis;
    unsigned x;
};

inline constexpr std::array quantile_fractions{0.01, 0.05, 0.1,  0.2,  0.3,  0.4,  0.5,   0.6,   0.7,
                                               0.8,  0.9,  0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999};

/// One line of the report.
struct Result {
    std::string id;
    std::string unit;
    std::map<Side, std::vector<double>> blocks;  ///< a side's figure is the median of these
    std::optional<double> ratio;                 ///< above 1, Sluice is better
    std::string must;                            ///< the target in words, if there is one
    bool met = true;
    std::optional<Goal> goal;
    std::optional<Position> position;
    std::map<Side, std::vector<double>> quantiles;  ///< of single calls, at quantile_fractions
    std::map<std::string, double> notes;            ///< further figures of this row alone
    std::map<std::string, double> counters;         ///< of Sluice's blocks
    std::string error;                              ///< if set, there are no figures

    void require_ratio(double least);
    void require(const std::string& target, bool holds);

    /// The ratio to the side that the goal is set against.
    [[nodiscard]] double ratio_for(const Goal& aim) const;

    /// A goal comes with the row's other conditions, such as a limit on the worker's share of a core.
    [[nodiscard]] bool reaches(const Goal& aim) const { return met && ratio_for(aim) >= aim.ratio; }
};

Result summarise(const Comparison& comparison, Unit unit);

/// Three significant digits, with k or M for large values.
std::string brief(double value);

}  // namespace sluice::perf
