#include "harness/result.hpp"

#include <sstream>

#include "harness/statistics.hpp"

namespace sluice::perf {
namespace {

double quotient(std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

void Result::require_ratio(double least) { require(brief(least) + "x", ratio >= least); }

void Result::require(const std::string& target, bool holds) {
    must += (must.empty() ? "" : ", ") + target;
    met = met && holds;
}

double Result::ratio_for(const Goal& aim) const {
    if (aim.against == Side::plain) return ratio.value();
    return median(blocks.at(Side::sluice)) / median(blocks.at(aim.against));
}

Result summarise(const Comparison& comparison, Unit unit) {
    Result result;
    result.unit = unit.name;
    for (const auto& [side, series] : comparison) result.blocks[side] = series.figures;

    const Series& plain = comparison.at(Side::plain);
    const Series& sluice = comparison.at(Side::sluice);
    const double relative = median(sluice.figures) / median(plain.figures);
    result.ratio = unit.higher_is_better ? relative : 1 / relative;

    const Counters& counters = sluice.counters;
    result.counters = {
        {"share_batched", quotient(counters.batched, counters.batched + counters.direct)},
        {"share_patched", quotient(counters.patched, counters.batched)},
        {"share_by_waiters", quotient(counters.by_waiters, counters.batched + counters.direct)},
        {"batch_length", quotient(counters.issued, counters.batches)},
        {"chain_length", quotient(counters.batched, counters.chains)},
        {"chains_built", static_cast<double>(counters.chains_built)},
        {"wake_ups", static_cast<double>(counters.wake_ups)},
        {"stalls", static_cast<double>(counters.stalls)},
        {"worker_share", median(sluice.worker_shares)},
        {"worker_share_beside_plain", median(plain.worker_shares)},
    };
    return result;
}

std::string brief(double value) {
    std::ostringstream text;
    text.precision(3);
    // From 999.5, three digits round up to the next prefix.
    if (value >= 999.5e3) {
        text << value / 1e6 << 'M';
    } else if (value >= 999.5) {
        text << value / 1e3 << 'k';
    } else {
        text << value;
    }
    return text.str();
}

}  // namespace sluice::perf
