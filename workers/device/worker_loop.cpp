#include "workers/device/worker_loop.hpp"

#include <algorithm>

#include "workers/base/log.hpp"
#include "workers/device/waiting.hpp"
#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr Duration fault_check_interval = 10ms;

/// A thread gets from its first submit to its wait in under 2 microseconds, or 7 if it wakes the worker.
constexpr Duration head_start = 10us;
/// A borrower's earlier tickets can be this late among many threads, where a cuBLAS call can take a
/// millisecond.
constexpr Duration borrowers_time = 2ms;
/// A command for another stream can be this late, if it comes just as the worker stands back.
constexpr Duration longest_standing_back = 250us;
/// A burst on many streams is seldom the last.
constexpr Duration sharing_time = 100ms;
/// A command that nobody waits for can start three times this late, while the cores are oversubscribed.
constexpr Duration sleep_when_oversubscribed = 250us;

/// What fits a message, with the earliest on each stream first: those are the likeliest.
constexpr std::size_t most_streams = 8;
constexpr std::size_t most_names = 4;

/// Names the commands that were on the GPU when it faulted.
std::string describe_suspects(std::span<const std::shared_ptr<Timeline>> timelines) {
    const Time deadline = Clock::now() + std::chrono::milliseconds(50);
    std::string list;
    std::size_t streams = 0;
    for (const auto& timeline : timelines) {
        // A caller lets go when it hears of the fault, unless it is held up in the driver.
        const Issuer issuer(*timeline, deadline);
        const std::uint64_t first = timeline->completed() + 1;
        const std::uint64_t last = issuer ? issuer.state().next - 1 : timeline->last_submitted();
        if (first > last) continue;
        if (++streams > most_streams) continue;
        list += text(
            list.empty() ? "" : "; ", "commands ", first, " to ", last, " of stream ", timeline->id, " (",
            issuer ? issuer.state().backlog.names(first, last, most_names, ", ") : "being issued", ")");
    }
    if (streams == 0)
        return "This worker had nothing on the GPU, so the fault is in other work on the context";
    if (streams > most_streams) list += text("; and ", streams - most_streams, " more streams");
    return text("Suspects: ", list, ". SLUICE_SYNC=1 narrows them to one");
}

}  // namespace

void WorkerLoop::run() {
    const ContextScope scope(worker_.context(), ContextScope::persistently);
    if (const Status entered = scope.status(); !entered.ok()) end({Code::device_lost, entered.message()});
    while (true) {
        try {
            const bool was_stopping = worker_.is_stopping();
            stand_back();
            if (worker_.doorbell.answer() || !closed_.empty()) read_mail();
            if (take_in()) {
                rest_.note_commands();
                if (const std::uint32_t delay = delay_microseconds)
                    platform::sleep_for(std::chrono::microseconds(delay));
            }
            if (serve_all()) {
                rest_.interrupt();
            } else if (std::exchange(has_left_any_, false) && worker_.is_oversubscribed()) {
                // Unannounced, so that no submit pays to wake it.
                platform::sleep_for(sleep_when_oversubscribed);
            } else if (was_stopping && active_.empty() && closed_.empty()) {
                return;
            } else {
                rest_.take(!active_.empty() || !closed_.empty(), [this] { return is_needed(); });
            }
            check_for_fault();
        } catch (const std::bad_alloc&) {
            end(Status(Code::no_memory));
        }
    }
}

/// Each look at the queue would cost the submitting thread several cache misses, so the worker looks only at
/// whether the callers are still there.
void WorkerLoop::stand_back() {
    if (active_.empty() || !arrivals_.empty() || !platform::has_several_cores() ||
        worker_.is_oversubscribed())
        return;
    Time until = never;
    for (const Active& active : active_) until = std::min(until, active.left_until);
    if (until == Time()) return;
    const Time limit = Clock::now() + longest_standing_back;
    worker_.is_standing_back = true;
    for (; !worker_.doorbell.is_rung(); platform::relax()) {
        if (!has_passed(until)) continue;
        until = limit;
        for (const Active& active : active_) until = std::min(until, attended_until(active.timeline->right));
        if (has_passed(until)) break;
    }
    worker_.is_standing_back = false;
}

bool WorkerLoop::take_in() {
    worker_.intake.sort();
    const bool has_news = worker_.intake.take_news(arrivals_);
    // One stream's launch_many has each queue to itself.
    if (active_.size() + arrivals_.size() > Branches::count + 1) shared_until_ = Clock::now() + sharing_time;
    if (shared_until_ != Time() && has_passed(shared_until_)) shared_until_ = {};
    if (worker_.shares_queues != (shared_until_ != Time())) worker_.shares_queues = shared_until_ != Time();
    return has_news;
}

bool WorkerLoop::serve_all() {
    for (auto& timeline : arrivals_) {
        const auto behind = std::find_if(active_.rbegin(), active_.rend(), [&](const Active& other) {
            return other.timeline->options.priority >= timeline->options.priority;
        });
        active_.insert(behind.base(), {std::move(timeline)});
    }
    arrivals_.clear();
    const bool is_crowded = active_.size() > 1 && std::ranges::count_if(active_, [](const Active& each) {
                                                      return each.timeline->backlog() > 0;
                                                  }) > 2;
    if (resources_.is_crowded != is_crowded) resources_.is_crowded = is_crowded;

    bool has_moved = false;
    std::size_t welcomed = 0;
    for (Active& active : active_) {
        if (!serve_one(active)) continue;
        has_moved = true;
        // A stream that was idle gets its first turn now, rather than after a round of flooded ones.
        take_in();
        for (; welcomed < arrivals_.size(); ++welcomed) {
            Active newcomer{arrivals_[welcomed]};
            serve_one(newcomer);
            if (newcomer.is_over) arrivals_[welcomed] = nullptr;
        }
    }
    std::erase(arrivals_, nullptr);
    std::erase_if(active_, [](const Active& active) { return active.is_over; });
    return has_moved;
}

bool WorkerLoop::serve_one(Active& active) {
    Timeline& timeline = *active.timeline;
    // Without a counter to read, a waiter would be as late as the worker's timer.
    if (timeline.options.foreign ||
        ((!worker_.uses_counters_ || worker_.shares_queues) && worker_.waiters > 0))
        rest_.expect_more();
    active.left_until = attended_until(timeline.right);
    if (active.left_until == Time() || has_passed(active.left_until)) active.left_until = linger(active);
    const bool is_left = active.left_until != Time();
    // On one core it has to sleep meanwhile, and so be called.
    timeline.right.is_left = is_left && platform::has_several_cores();
    has_left_any_ |= is_left;
    if (timeline.right.is_left) rest_.interrupt();
    if (is_left) return false;
    const Issuer issuer(timeline);
    if (!issuer) return false;
    const bool has_moved = serve(resources_, issuer, Issuing::by_worker);
    active.is_over = issuer.state().backlog.empty() && worker_.intake.try_to_unlist(timeline);
    if (active.is_over && issuer.state().is_closed) issuer.state().backlog.shrink();
    return has_moved;
}

/// A thread that has just waited, and submits again, will probably wait again. It then issues its own few
/// commands, which spares a hand-over each way, and keeps one worker from being the limit of many such
/// threads.
Time WorkerLoop::attended_until(const IssueRight& right) const {
    const Time attended_at = right.attended_at;
    const bool is_borrowed = right.is_borrowed;
    const Duration span = is_borrowed || right.is_often_borrowed ? attention_span : head_start;
    if (right.callers > 0) return std::max(Clock::now() + span, *right.promised_until);
    if (attended_at == Time()) return right.promised_until;
    if (!worker_.is_oversubscribed()) return attended_at + span;
    return attended_at + (is_borrowed ? borrowers_time : 2 * sleep_when_oversubscribed);
}

/// A thread that does other work between its trips gets its head start from when it submits.
Time WorkerLoop::linger(Active& active) {
    const Time attended_at = active.timeline->right.attended_at;
    if (attended_at == Time()) return {};
    const std::uint64_t backlog = active.timeline->backlog();
    const Time now = Clock::now();
    if (backlog == 0 || backlog > ir::usual_graph_length || now > attended_at + attention_span) return {};
    if (active.lingers_until < attended_at + head_start) active.lingers_until = now + head_start;
    return now < active.lingers_until ? active.lingers_until : Time();
}

/// Whether anything waits for the worker to notice the GPU's progress. Other threads read the counters.
bool WorkerLoop::is_needed() const {
    return !worker_.uses_counters_ || worker_.shares_queues ||
           std::ranges::any_of(active_, [](const auto& each) {
               return each.timeline->backlog() > 0 || each.timeline->awaits_retiring();
           });
}

void WorkerLoop::read_mail() {
    std::unique_lock lock(worker_.mutex_);
    std::ranges::move(std::exchange(worker_.forgotten_, {}), std::back_inserter(closed_));
    const Status reason = std::exchange(worker_.requested_end_, {});
    const CUresult fault = worker_.reported_fault_;
    lock.unlock();

    resources_.note(fault);
    std::erase_if(closed_, [this](const auto& timeline) {
        const Issuer issuer(*timeline);
        if (!issuer) return false;
        issuer.state().is_closed = true;
        issuer.state().backlog.shrink();
        issuer.state().spare_event.reset();
        resources_.graphs.drop(issuer.state().graphs);
        resources_.graphs.dispose(std::move(issuer.state().owned_stream));
        return true;
    });
    if (!reason.ok()) end(reason);
}

void WorkerLoop::check_for_fault() {
    if (resources_.has_ended) return;
    const Driver& driver = resources_.driver;
    // A dead context writes nothing.
    if (!active_.empty() && worker_.is_prepared_ && resources_.credits.in_flight() != 0 &&
        has_passed(next_fault_check_) && !resources_.notices_reset()) {
        next_fault_check_ = Clock::now() + fault_check_interval;
        for (const Active& active : active_) {
            const Issuer issuer(*active.timeline);
            // Asking about a lent stream would spoil a capture on it.
            if (issuer && issuer.state().cost > 0 && !issuer.state().is_lent)
                resources_.note(driver.stream_query(active.timeline->stream));
        }
        resources_.note(driver.stream_query(worker_.probe_.get()));
    }
    if (resources_.fault == CUDA_SUCCESS) return;
    take_in();
    std::vector<std::shared_ptr<Timeline>> busy = arrivals_;
    for (const Active& active : active_) busy.push_back(active.timeline);
    const Status lost =
        driver.check(resources_.fault, text("CUDA device ", worker_.context().ordinal, " is lost"));
    end(driver.is_stale() ? driver.life->ending()
                          : failure(Code::device_lost, lost.message(), ". ", describe_suspects(busy)));
    log::write(log::Level::error, worker_.ending_.message());
}

void WorkerLoop::end(Status reason) {
    if (worker_.ended_.is_set()) return;
    {
        const std::lock_guard lock(worker_.mutex_);
        worker_.ending_ = std::move(reason);
    }
    for (const auto& timeline : worker_.open_timelines()) timeline->condemn(worker_.ending_);
    // Only now, or an issuer could retire a command that has not run as one that has.
    resources_.has_ended = true;
    worker_.ended_.set();
}

}  // namespace sluice
