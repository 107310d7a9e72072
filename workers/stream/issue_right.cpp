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
    if (state_ != nullptr) timeline.right.is_held_ = false;
}

void Issuer::take_in() const {
    timeline.hub().intake.collect(timeline, state_->collected);
    if (state_->collected.empty()) return;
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
    const std::uint64_t size = state_->next - first;
    raise_record(&CounterSet::deepest_backlog, timeline.counters.queued - timeline.counters.issued);
    raise_record(&CounterSet::largest_batch, size);
    timeline.count(&CounterSet::batches);
    timeline.count(&CounterSet::issued, size);
    timeline.delay_samples_.note_issued(first, state_->next - 1, [this](Duration delay) {
        const auto nanoseconds = static_cast<std::uint64_t>(std::chrono::nanoseconds(delay).count());
        timeline.count(&CounterSet::delays_sampled);
        timeline.count(&CounterSet::total_delay, nanoseconds);
        raise_record(&CounterSet::longest_delay, nanoseconds);
    });
    timeline.publish_issued(state_->next - 1);
}

void Issuer::raise_record(CounterSet::Counter CounterSet::*record, std::uint64_t value) const {
    if (value <= timeline.counters.*record) return;
    timeline.counters.*record = value;
    move_towards(timeline.hub().counters.*record, value, std::greater());
}

}  // namespace sluice
