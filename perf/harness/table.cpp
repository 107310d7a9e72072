#include "harness/table.hpp"

#include <array>
#include <iomanip>
#include <iostream>

#include "harness/statistics.hpp"

namespace sluice::perf {
namespace {

struct Column {
    const char* title;
    int width;
};

constexpr std::array<Column, 19> columns{{{"id", 19},
                                          {"unit", 12},
                                          {"plain", 6},
                                          {"Sluice", 6},
                                          {"ratio", 6},
                                          {"must", 17},
                                          {"met", 3},
                                          {"goal", 9},
                                          {"reached", 8},
                                          {"spread", 9},
                                          {"lock", 6},
                                          {"alone", 6},
                                          {"graph", 6},
                                          {"batched", 7},
                                          {"patched", 7},
                                          {"chain", 5},
                                          {"built", 5},
                                          {"wakes", 5},
                                          {"worker", 0}}};

using Cells = std::array<std::string, columns.size()>;

void print_cells(const Cells& cells) {
    for (std::size_t index = 0; index < cells.size(); ++index) {
        std::cout << (index == 0 ? "" : " ") << std::left << std::setw(columns[index].width) << cells[index];
    }
    std::cout << '\n';
}

std::string percent(double share) { return std::to_string(std::lround(share * 100)) + "%"; }

std::string goal_text(const Goal& goal) {
    return goal.against == Side::plain ? brief(goal.ratio) + "x" : percent(goal.ratio) + " graph";
}

std::string goal_verdict(const Result& result, const Goal& goal) {
    const std::string verdict = result.reaches(goal) ? "yes" : "no";
    return goal.against == Side::plain ? verdict : verdict + " " + percent(result.ratio_for(goal));
}

Cells cells_of(const Result& result) {
    const auto figure = [&](Side side) {
        return result.blocks.contains(side) ? brief(median(result.blocks.at(side))) : "-";
    };
    const auto scatter = [&](Side side) {
        const auto found = result.blocks.find(side);
        return found != result.blocks.end() && found->second.size() > 1 ? percent(spread(found->second))
                                                                        : "-";
    };
    const auto counter = [&](const char* name, auto format) {
        return result.counters.contains(name) ? format(result.counters.at(name)) : "-";
    };
    const char* const verdict = result.met ? "yes" : "NO";
    return {result.id,
            result.unit,
            figure(Side::plain),
            figure(Side::sluice),
            result.ratio ? brief(*result.ratio) + "x" : "-",
            result.must.empty() ? "-" : result.must,
            result.must.empty() ? "-" : verdict,
            result.goal ? goal_text(*result.goal) : "-",
            result.goal ? goal_verdict(result, *result.goal) : "-",
            scatter(Side::plain) + "/" + scatter(Side::sluice),
            figure(Side::lock_and_bind),
            figure(Side::worker_alone),
            figure(Side::static_graph),
            counter("share_batched", percent),
            counter("share_patched", percent),
            counter("chain_length", brief),
            counter("chains_built", brief),
            counter("wake_ups", brief),
            counter("worker_share", percent)};
}

}  // namespace

void print_heading(const std::string& device) {
    std::cout << device << ". Medians of alternating blocks; a ratio above 1 favours Sluice.\n"
              << "spread: interquartile range of plain's and Sluice's blocks. "
              << "lock, alone, graph: lock and bind, batching off, a static graph.\n"
              << "The last six columns describe Sluice's blocks; worker is its share of a core.\n\n";
    Cells titles;
    std::ranges::transform(columns, titles.begin(), &Column::title);
    print_cells(titles);
    std::cout.flush();
}

void print_result(const Result& result) {
    if (result.error.empty()) {
        print_cells(cells_of(result));
    } else {
        std::cout << std::left << std::setw(columns[0].width) << result.id << " FAILED: " << result.error
                  << '\n';
    }
    for (const auto& [name, value] : result.notes) std::cout << "    " << name << ' ' << brief(value);
    if (!result.notes.empty()) std::cout << '\n';
    std::cout.flush();
}

}  // namespace sluice::perf
