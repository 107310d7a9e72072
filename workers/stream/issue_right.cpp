#include "workers/stream/issue_right.hpp"

#include "workers/base/log.hpp"
#include "workers/stream/timeline.hpp"

namespace sluice {

Issuer::Issuer(Timeline& wanted, Time deadline) : timeline(wanted) {
    std::atomic<bool>& is_held = timeline.right.is_held_;
    for (Backoff backoff; is_held || is_held.exchange(true); backoff.pause()) {
        if (has_passed(deadline)) return;
    }
    state_ = &timeline.right.state_;
}

Issuer::~Issuer() {
    // Release: pairs with the next holder's exchange.
    if (state_ != nullptr) timeline.right.is_held_.store(false, std::memory_order_release);
}

void Issuer::take_in() const {
    if (!timeline.inbox_.has_entries) return;
    timeline.hub().intake.collect(timeline, state_->collected);
    for (const Entry& entry : state_->collected) state_->backlog.file(entry);
    state_->collected.clear();
}

void Issuer::fail(std::uint64_t number, const Status& cause) const {
    timeline.failures.fail(number, timeline.groups.ticket_of(number), cause,
                           timeline.options.on_failure == OnFailure::cancel_followers, timeline.completed());
    log::write(log::Level::error, cause.message());
}

void Issuer::note_clear_skipped(std::uint64_t number) const {
    timeline.last_clear_.compare_exchange_strong(number, 0);
}
void Issuer::note_free_retired() const { --timeline.frees_; }
void Issuer::publish_retired(std::uint64_t number) const { timeline.publish_retired(number); }
void Issuer::hold_at(std::uint64_t number) const { timeline.hold_ = number; }
const CompletionCounter* Issuer::completion_counter() const { return timeline.completion_counter_; }

void Issuer::publish_batch(std::uint64_t first) const {
    CounterSet& counters = timeline.counters;
    const std::uint64_t size = state_->next - first;
    counters.deepest_backlog.raise_to(counters.queued - counters.issued);
    counters.largest_batch.raise_to(size);
    counters.batches += 1;
    counters.issued += size;
    timeline.delay_samples_.note_issued(first, state_->next - 1, [&](Duration delay) {
        const auto nanoseconds = static_cast<std::uint64_t>(std::chrono::nanoseconds(delay).count());
        counters.delays_sampled += 1;
        counters.total_delay += nanoseconds;
        counters.longest_delay.raise_to(nanoseconds);
    });
    timeline.publish_issued(state_->next - 1);
}

}  // namespace sluice
