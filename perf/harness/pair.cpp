#include "harness/pair.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <sstream>
#include <thread>

#include "harness/process.hpp"
#include "harness/statistics.hpp"

namespace sluice::perf {
namespace {

// The other process's worker is asleep within a millisecond of going idle.
constexpr std::chrono::milliseconds pause_between_blocks(5);

Result with_ratios(Result result, Unit unit) {
    std::vector<double> ratios;
    for (const double with : result.blocks[Side::sluice]) {
        const double without = result.blocks[Side::plain].at(ratios.size());
        ratios.push_back(unit.higher_is_better ? with / without : without / with);
    }
    result.unit = unit.name;
    result.ratio = median(ratios);
    result.notes = {{"lowest_ratio", std::ranges::min(ratios)}, {"highest_ratio", std::ranges::max(ratios)}};
    return result;
}

}  // namespace

std::string installed(const char* relative_path) {
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    std::string path = prefix / relative_path;
    if (!std::filesystem::exists(path)) throw std::runtime_error("there is no " + path + ": build it");
    return path;
}

void expect_greeting(const std::string& line, const std::string& expected) {
    if (line != expected) throw std::runtime_error("the " + expected + " process began with: " + line);
}

double play_block(const Child& child) {
    feed_watchdog();
    std::this_thread::sleep_for(pause_between_blocks);
    child.write_line("");
    const std::string line = child.read_line();
    double figure = 0;
    if (!(std::istringstream(line) >> figure)) throw std::runtime_error(line);
    return figure;
}

Pair::Pair(const std::vector<std::string>& command)
    : plain_(command, ""), shim_(command, installed("lib/sluice/libsluice_auditor.so")) {}

void Pair::tell(const std::string& line) const {
    plain_.write_line(line);
    shim_.write_line(line);
}

void Pair::await_greetings() const {
    // Both are read before either is judged, so that a failure leaves no answer for the next row to find.
    const std::string without = plain_.read_line();
    const std::string with = shim_.read_line();
    expect_greeting(without, "plain");
    expect_greeting(with, "shim");
}

Result Pair::compare(Unit unit, int warm_ups) const { return with_ratios(play(warm_ups, few_rounds), unit); }

Result Pair::compare_many(const std::vector<std::string>& command, const std::string& line, Unit unit,
                          int warm_ups, int blocks) {
    std::deque<Pair> pairs;
    while (std::ssize(pairs) < few_rounds) pairs.emplace_back(command).tell(line);
    for (const Pair& pair : pairs) {
        feed_watchdog();
        pair.await_greetings();
    }
    Result result;
    for (const Pair& pair : pairs) {
        const Result own = pair.play(warm_ups, blocks);
        for (const auto& [side, figures] : own.blocks) result.blocks[side].push_back(median(figures));
    }
    return with_ratios(std::move(result), unit);
}

Result Pair::play(int warm_ups, int blocks) const {
    Result result;
    for (int round = -warm_ups; round < blocks; ++round) {
        const double without = play_block(plain_);
        const double with = play_block(shim_);
        if (round < 0) continue;
        result.blocks[Side::plain].push_back(without);
        result.blocks[Side::sluice].push_back(with);
    }
    return result;
}

}  // namespace sluice::perf
