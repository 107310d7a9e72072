#include "harness/json_report.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <stdexcept>
#include <thread>

#include "harness/clock.hpp"
#include "harness/statistics.hpp"

namespace sluice::perf {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Result& result) {
    if (!result.error.empty()) return {{"id", result.id}, {"error", result.error}};

    Json row{{"id", result.id},
             {"unit", result.unit},
             {"plain", nullptr},
             {"sluice", nullptr},
             {"ratio", nullptr}};
    if (result.ratio) row["ratio"] = *result.ratio;
    if (!result.must.empty()) {
        row["must"] = result.must;
        row["met"] = result.met;
    }
    if (const auto& goal = result.goal) {
        row["goal"] = goal->ratio;
        row["goal_against"] = name_of(goal->against);
        row["reached"] = result.reaches(*goal);
    }
    if (const auto& position = result.position) {
        row["axis"] = position->axis;
        row["x"] = position->x;
    }
    for (const auto& [side, figures] : result.blocks) row[name_of(side)] = median(figures);
    for (const auto& [name, value] : result.notes) row[name] = value;
    for (const auto& [name, value] : result.counters) row["counters"][name] = value;
    for (const auto& [side, figures] : result.blocks) {
        if (figures.size() == 1) continue;
        row["spread"][name_of(side)] = spread(figures);
        row["blocks"][name_of(side)] = figures;
    }
    if (!result.quantiles.empty()) row["quantiles"]["fractions"] = quantile_fractions;
    for (const auto& [side, times] : result.quantiles) row["quantiles"][name_of(side)] = times;
    return row;
}

}  // namespace

void write_json(const std::string& path, const std::string& device, std::span<const Result> results) {
    Json report{{"device", device},
                {"version", sluice_version()},
                {"driver", driver_info().version},
                {"cores", std::thread::hardware_concurrency()},
                {"clock_cost_us", clock_cost_microseconds()},
                {"results", Json::array()}};
    for (const Result& result : results) report["results"].push_back(describe(result));

    std::ofstream file(path);
    file << report.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace sluice::perf
