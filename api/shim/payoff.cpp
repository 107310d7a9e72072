#include "payoff.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;

/// The worker issues a run that its thread has not by then.
constexpr Duration longest_hold = 40us;
constexpr std::uint32_t most_refusal = 1U << 20U;

// Measured on H100 and H200 cards.
constexpr Duration cost_of_queueing = 500ns;
constexpr Duration saved_by_node = 2500ns;
/// Where kernels are long enough to hide their launches, only the gaps between them shrink.
constexpr Duration saved_by_slow_node = 1us;
constexpr Duration longest_quick_node = 4us;
constexpr Duration round_trip = 10us;
constexpr Duration saved_by_awaited_graph = 4us;
/// A delay of this share of the program's loop is no loss.
constexpr int unnoticed = 50;

std::uint64_t nodes_of(const Timeline& timeline) {
    return timeline.counters.batched + timeline.counters.batched_copies;
}

}  // namespace

Duration Payoff::gain_of_last_run(Time now) const {
    const auto nodes = static_cast<int>(std::min<std::uint64_t>(nodes_of(*timeline_) - nodes_before_, held_));
    const auto graphs =
        static_cast<int>(std::min<std::uint64_t>(timeline_->counters.chains - graphs_before_, held_));
    const bool is_slow = now - released_at_ > round_trip + held_ * longest_quick_node;
    const Duration saved = std::max(nodes - graphs, 0) * (is_slow ? saved_by_slow_node : saved_by_node) +
                           (was_awaited_ && graphs > 0 ? saved_by_awaited_graph : 0us);
    const Duration cost = std::min(released_at_ - began_at_, longest_hold) + held_ * cost_of_queueing;
    return saved - std::max(cost - (now - began_at_) / unnoticed, Duration::zero());
}

[[gnu::hot]] void Payoff::begin(Timeline& timeline) {
    const Time now = Clock::now();
    if (held_ > 0) balance_ = std::min(balance_ + gain_of_last_run(now), most_balance);
    if (balance_ == most_balance) next_refusal_ = least_refusal;
    if (balance_ < Duration::zero()) {
        refused_calls_ = std::exchange(next_refusal_, std::min(2 * next_refusal_, most_refusal));
        balance_ = most_balance / 2;
    }
    if (timeline_.get() != &timeline) timeline_ = timeline.shared_from_this();
    timeline.right.promised_until = now + longest_hold;
    is_holding_ = true;
    was_awaited_ = false;
    held_ = 0;
    began_at_ = now;
    nodes_before_ = nodes_of(timeline);
    graphs_before_ = timeline.counters.chains;
}

}  // namespace sluice::shim
