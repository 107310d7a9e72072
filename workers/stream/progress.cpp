#include "workers/stream/progress.hpp"

#include "workers/base/hooks.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice {

std::uint64_t Progress::completed() const {
    if (completion_counter_ == nullptr) return retired_;
    // The word first: a download's hold is in place before anything that could carry the word past it.
    const std::uint64_t word = completion_counter_->number;
    return std::max(std::min(word, hold_ - 1), retired_.load());
}

Status Progress::outcome(std::uint64_t number) const {
    if (completed() >= number) return failures.outcome(number);
    if (has_ended()) return ending();
    return Status(Code::timeout);
}

bool Progress::wait_completed(std::uint64_t number, Time deadline) {
    const auto reached = [this, number] { return completed() >= number; };
    if (reached() || deadline == at_once) return reached();
    spin_until([&] { return reached() || has_ended(); }, spin_times().waiter, deadline);
    return sleep_until(number, reached, deadline);
}

bool Progress::wait_retired(std::uint64_t number, Time deadline) {
    return sleep_until(
        number, [this, number] { return retired_ >= number; }, deadline);
}

bool Progress::sleep_until(std::uint64_t number, const std::function<bool()>& done, Time deadline) {
    if (done()) return true;
    if (deadline == at_once) return false;
    changed_.wait(
        [&] {
            ask_to_wake_at(number);
            return done() || has_ended();
        },
        deadline);
    return done();
}

void Progress::ask_to_wake_at(std::uint64_t number) {
    move_towards(wake_at_, number, std::less());
    hook::point("wait.asked");
}

bool Progress::wait_issued(std::uint64_t number, Time deadline) {
    const auto issued = [this, number] { return issued_ >= number; };
    const auto over = [&] { return issued() || has_ended(); };
    if (over()) return issued();
    const trace::Span span("drain", id, number);
    if (!spin_until(over, spin_times().waiter, deadline)) drained_.wait(over, deadline);
    return issued();
}

void Progress::watch(std::uint64_t number, std::function<void(Status)> watcher) {
    hook::point("watch.add");
    {
        const std::lock_guard lock(watchers_mutex_);
        watchers_.emplace(number, std::move(watcher));
        first_watched_ = watchers_.begin()->first;
    }
    hook::point("watch.look");
    if (retired_ >= number || has_ended()) call_watchers();
}

void Progress::call_watchers() {
    // Called under the lock, so that they are called in order.
    const std::lock_guard lock(watchers_mutex_);
    while (!watchers_.empty() && (watchers_.begin()->first <= retired_ || has_ended())) {
        const auto watcher = watchers_.extract(watchers_.begin());
        first_watched_ = watchers_.empty() ? no_number : watchers_.begin()->first;
        watcher.mapped()(outcome(watcher.key()));
    }
}

void Progress::end(const Status& reason) {
    {
        const std::lock_guard lock(ending_mutex_);
        if (ending_.ok()) ending_ = reason;
    }
    ended_ = true;
    changed_.notify();
    any_changed.notify();
    drained_.notify();
    call_watchers();
}

Status Progress::ending() const {
    const std::lock_guard lock(ending_mutex_);
    return ending_;
}

void Progress::publish_issued(std::uint64_t number) {
    hook::point("issue.publish");
    issued_ = number;
    drained_.notify();
}

void Progress::publish_retired(std::uint64_t number) {
    hook::point("retire.publish");
    retired_ = number;
    if (number >= wake_at_) {
        hook::point("retire.wake");
        wake_at_ = no_number;
        changed_.notify();
        any_changed.notify();
    }
    hook::point("retire.watchers");
    if (number >= first_watched_) call_watchers();
}

}  // namespace sluice
