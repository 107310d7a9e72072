// The worker's own thread.
#include <algorithm>

#include "workers/executor.hpp"
#include "workers/log.hpp"
#include "workers/retirer.hpp"
#include "workers/threading/wake_mode.hpp"
#include "workers/timeline/suspects.hpp"
#include "workers/worker.hpp"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds fault_check_interval{10};

/// With fewer streams waiting, the worker gets to each about as soon as its own thread could.
constexpr std::ptrdiff_t least_crowd = 3;

}  // namespace

void Worker::run() {
    const ContextScope scope(context_, ContextScope::persistently);
    if (const Status entered = scope.status(); !entered.ok()) end({Code::device_lost, entered.message()});
    while (true) {
        try {
            const bool was_stopping = is_stopping_;
            if (doorbell_.answer()) read_mail();
            if (take_in()) {
                rest_.interrupt();
                if (delay_ > Duration::zero()) platform::sleep_for(delay_);
            }
            const bool moved = serve();
            if (moved) rest_.interrupt();
            if (is_in_the_way()) {
                rest_.doze([this] {
                    take_in();
                    return !arrivals_.empty();
                });
            } else if (!moved) {
                if (was_stopping && active_.empty() && !equipment_->chains.is_building()) return;
                rest_.take(!active_.empty());
            }
            check_for_fault();
        } catch (const std::bad_alloc&) {
            end(Status(Code::no_memory));
        }
    }
}

bool Worker::take_in() {
    std::size_t total = 0;
    // Bounded, because producers that are refused can keep the queue from ever running dry.
    for (std::size_t count = intake_.size(); count == intake_.size() && total < 16 * intake_.size();
         total += count) {
        count = queue_.pop(intake_);
        for (std::size_t first = 0, next = 0; first < count; first = next) {
            next = first + 1;
            if (intake_[first].number == 0) continue;
            Timeline& timeline = *intake_[first].timeline;
            while (next < count && intake_[next].timeline == &timeline && intake_[next].number != 0) ++next;
            if (!std::exchange(timeline.track.is_active, true))
                arrivals_.push_back(timeline.shared_from_this());
            for (std::size_t index = first; index < next; ++index)
                timeline.track.backlog.file(intake_[index]);
            timeline.count(&CounterSet::queued, next - first);
        }
    }
    return total > 0;
}

bool Worker::serve() {
    for (auto& timeline : arrivals_) {
        const auto behind = std::find_if(active_.rbegin(), active_.rend(), [&](const auto& other) {
            return other->options.priority >= timeline->options.priority;
        });
        active_.insert(behind.base(), std::move(timeline));
    }
    arrivals_.clear();
    judge_crowding();

    bool moved = false;
    std::size_t welcomed = 0;
    for (const auto& timeline : active_) {
        const bool has_issued = issue(*timeline);
        moved |= has_issued;
        if (has_issued && !timeline->track.errands) {
            // A stream that was idle gets its first turn now, rather than after a round of flooded ones.
            take_in();
            for (; welcomed < arrivals_.size(); ++welcomed) issue(*arrivals_[welcomed]);
        }
        moved |= retire_batches(*equipment_, *timeline);
    }
    std::erase_if(active_, [](const auto& timeline) {
        timeline->track.is_active = !timeline->track.backlog.empty() || timeline->track.errands;
        return !timeline->track.is_active;
    });

    publish_in_flight();

    const bool is_quiet =
        equipment_->budget.is_unused() && equipment_->loans == 0 && !equipment_->chains.is_building();
    if (has_entered_ && is_quiet && ((active_.empty() && arrivals_.empty()) || releaser_->is_urgent())) {
        has_entered_ = false;
        releaser_->leave();
    }
    return moved;
}

bool Worker::issue(Timeline& timeline) {
    auto& traced = timeline.track.trace;
    const bool is_traced = trace::is_on();
    if (is_traced && !traced) traced = std::make_unique<trace::StreamTrace>(timeline);
    const bool is_allowed = may_issue(timeline);
    const bool issued = is_allowed && issue_batch(*equipment_, timeline);
    publish_in_flight();
    if (is_traced && !issued) traced->note_stuck(*equipment_, !is_allowed);
    return issued;
}

bool Worker::may_issue(const Timeline& timeline) {
    if (equipment_->has_ended) return true;
    if (!has_entered_) has_entered_ = releaser_->try_enter();
    // Loans and errands keep the releaser out, so their end is taken in even while issuing is held up.
    const bool is_held_up = releaser_->is_urgent() && !timeline.track.is_away();
    return has_entered_ && !is_held_up && equipment_->fault == CUDA_SUCCESS;
}

void Worker::publish_in_flight() {
    // Release: a reader needs only a recent figure, and pairs with nothing else.
    const std::uint32_t now = equipment_->budget.in_flight();
    if (in_flight_ != now) in_flight_.store(now, std::memory_order_release);
}

void Worker::judge_crowding() {
    const auto waiting = std::count_if(active_.begin(), active_.end(), [](const auto& timeline) {
        const Track& track = timeline->track;
        return track.errands || track.backlog.find(track.next) != nullptr;
    });
    equipment_->is_crowded = waiting >= (equipment_->is_crowded ? least_crowd - 1 : least_crowd);
}

bool Worker::is_in_the_way() const {
    const std::size_t cores = hook::value("doze.cores", platform::core_count());
    if (active_.size() <= cores || wake_mode != WakeMode::balanced || releaser_->is_urgent()) return false;
    std::size_t open = 0;
    for (const auto& timeline : active_) {
        const Track& track = timeline->track;
        if (track.errands ? timeline->errands.needs_worker() : !track.is_lent) return false;
        if (track.errands) ++open;
    }
    return open > cores;
}

void Worker::read_mail() {
    std::unique_lock lock(mutex_);
    const auto evictions = std::exchange(evictions_, {});
    const auto forgotten = std::exchange(forgotten_, {});
    const Status reason = std::exchange(requested_end_, {});
    equipment_->note(reported_fault_);
    lock.unlock();

    // After taking the requests, so that they cover the builds that had finished by then.
    equipment_->chains.collect();
    if (!evictions.empty() && !equipment_->has_ended) equipment_->chains.evict_all();
    for (const auto& done : evictions) equipment_->chains.signal_from_helper(done);
    for (const auto& timeline : forgotten) {
        timeline->track.backlog.shrink();
        equipment_->chains.drop(timeline->track.chains);
        equipment_->chains.dispose(std::move(timeline->track.owned_stream));
    }
    if (!reason.ok()) end(reason);
}

void Worker::check_for_fault() {
    if (equipment_->has_ended) return;
    const Driver& driver = equipment_->driver;
    // A dead context writes no word. Asking also starts work that Windows is holding back.
    if (!equipment_->budget.is_unused() && has_passed(next_fault_check_) && !equipment_->notices_reset()) {
        next_fault_check_ = Clock::now() + fault_check_interval;
        for (const auto& timeline : active_) {
            const Track& track = timeline->track;
            // Asking about a lent stream would spoil a capture on it.
            if (track.cost > 0 && track.owned_stream && !track.is_away())
                equipment_->note(driver.stream_query(timeline->stream));
        }
        equipment_->note(driver.stream_query(probe_.get()));
    }
    if (equipment_->fault == CUDA_SUCCESS) return;
    // An errand may have issued a suspect that is still in the queue.
    take_in();
    const Status lost = driver.check(equipment_->fault, text("CUDA device ", context_.ordinal, " is lost"));
    end(driver.is_stale() ? driver.life->ending()
                          : failure(Code::device_lost, lost.message(), ". ", describe_suspects(active_)));
    log::write(log::Level::error, ending_.message());
}

void Worker::end(Status reason) {
    if (std::exchange(equipment_->has_ended, true)) return;
    {
        const std::lock_guard lock(mutex_);
        ending_ = std::move(reason);
    }
    for (const auto& timeline : open_timelines()) timeline->condemn(ending_);
    ended_.set();
}

}  // namespace sluice
