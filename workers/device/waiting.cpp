#include "workers/device/waiting.hpp"

#include "workers/base/platform/heap.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/device/worker.hpp"
#include "workers/issue/executor.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// For the right. After this, the worker's calls are a small part of the wait.
constexpr Duration spinning_time = 2ms;
/// A thread that comes from other work has cold caches, and takes twice as long over a launch as a worker
/// that is awake.
constexpr Duration workers_start = 20us;

/// Waiters that one worker would be the limit of.
constexpr std::uint32_t least_crowd = 3;

/// Between one waiter's questions, which hold up the others' calls.
constexpr Duration least_poll_interval = 1us;
constexpr Duration time_per_waiter = 150ns;

bool may_spin() { return spin_times().waiter > Duration::zero() && platform::has_several_cores(); }

/// Whether the stream's latest batch is one that only a driver call can show the end of.
bool needs_polling(const IssueState& state) {
    return !state.batches.empty() && state.batches.back().signal.word == nullptr;
}

template <class Predicate>
void issue_until(Timeline& timeline, Predicate is_done, Issuing issuing,
                 InContext in_context = InContext::no) {
    hook::point("caller.arrive");
    const Attendance attendance(timeline);
    const auto is_over = [&] { return is_done() || timeline.has_ended(); };
    if (timeline.right.is_held() && may_spin())
        spin_until([&] { return !timeline.right.is_held() || is_over(); }, spinning_time);
    const Issuer issuer(timeline);
    // A stream that has ended may have outlived its worker's resources.
    if (!issuer || is_over()) return;
    hook::point("caller.hold");
    Worker& worker = worker_of(timeline);
    DeviceResources& resources = worker.resources(issuer);
    const platform::WaitForMemory patient;
    std::optional<ContextScope> scope;
    if (in_context == InContext::no && !scope.emplace(worker.context()).is_entered()) return;

    IssueState& state = issuer.state();
    const bool polls = issuing == Issuing::by_polling_caller;
    if (polls) state.poll_interval = least_poll_interval + worker.waiters.load() * time_per_waiter;
    bool has_moved = false;
    const auto step = [&] {
        for (const auto lanes : {CommandQueue::Which::own_lane, CommandQueue::Which::all_lanes}) {
            if (timeline.counters.queued < timeline.last_submitted()) worker.intake.sort(lanes, &issuer);
        }
        has_moved = serve(resources, issuer, issuing);

        // A stream that is parked is left to the worker.
        return has_moved || is_over() || resources.fault != CUDA_SUCCESS || state.batches.empty() ||
               state.is_lent;
    };
    do {
        if (!step() && may_spin())
            spin_until(step, polls && needs_polling(state) ? spin_times().waiter : attention_span);
    } while (has_moved && !is_over());
    hook::point("caller.leave");
}

/// For as long as it keeps coming back to the stream, whose state and graphs are then in its cache.
void give_way_to_worker(const Timeline& timeline, std::uint64_t number) {
    const Time deadline = Clock::now() + spinning_time;
    std::uint64_t before = 0;
    do {
        before = timeline.issued();
    } while (!spin_until([&] { return timeline.issued() >= number; }, workers_start) &&
             (timeline.issued() != before || timeline.right.is_held()) && !has_passed(deadline));
}

/// Issues the first launch of a stream that has nothing on the GPU. False if it is no such stream.
bool start(Worker& worker, Timeline& timeline) {
    const Attendance attendance(timeline);
    const Issuer issuer(timeline);
    if (!issuer || timeline.has_ended() || timeline.options.foreign) return false;
    issuer.take_in();
    const IssueState& state = issuer.state();
    const Entry* const first = state.backlog.find(state.next);
    if (first == nullptr || !std::holds_alternative<ir::Launch>(first->command) || !state.batches.empty())
        return false;
    const ContextScope scope(worker.context());
    return scope.is_entered() && serve(worker.resources(issuer), issuer, Issuing::by_worker);
}

/// A burst on many streams ends as late as its last stream starts. The worker begins with the earliest, so
/// this begins with the latest, until the two meet.
void help_to_start_streams(Worker& worker) {
    const platform::WaitForMemory patient;
    worker.intake.sort();
    for (auto next = worker.intake.take_latest(); next && start(worker, *next);)
        next = worker.intake.take_latest();
}

/// Counts a thread among those that wait with no time limit.
class Waiting {
public:
    explicit Waiting(Timeline& timeline)
        : count_(worker_of(timeline).waiters),
          issuing_(++count_ >= least_crowd && may_spin() ? Issuing::by_polling_caller : Issuing::by_caller) {}
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;
    ~Waiting() { --count_; }

    [[nodiscard]] bool is_crowded() const { return issuing_ == Issuing::by_polling_caller; }
    [[nodiscard]] Issuing issuing() const { return issuing_; }

private:
    std::atomic<std::uint32_t>& count_;
    const Issuing issuing_;
};

}  // namespace

Attendance::~Attendance() {
    --timeline_.right.callers;
    // The worker may have seen the stream held, and gone to sleep.
    if (timeline_.retired() < timeline_.last_submitted()) timeline_.call_worker();
}

bool wait_until_completed(Timeline& timeline, std::uint64_t number, Time deadline) {
    const auto is_done = [&] { return timeline.completed() >= number; };
    if (is_done() || deadline == at_once) return is_done();
    const trace::Span span("wait for a ticket", timeline.id, number);
    if (deadline != never) {
        leave_to_worker(timeline);
        return timeline.wait_completed(number, deadline);
    }
    const auto is_issued = [&] { return timeline.issued() >= number; };
    const Waiting waiting(timeline);
    IssueRight& right = timeline.right;
    right.trip_length = number - right.awaited;
    right.awaited = number;
    // A borrower has issued the rest itself.
    const std::uint64_t length = right.is_often_borrowed ? timeline.backlog() : *right.trip_length;
    const bool is_short = waiting.is_crowded() || (may_spin() && length <= longest_short_trip);
    // The helper that is running the stream's functions goes on to issue the rest.
    if (!is_short && right.is_often_borrowed && right.is_borrowed)
        return timeline.wait_completed(number, never);
    if (!is_short) leave_to_worker(timeline);
    right.is_often_borrowed = false;
    Worker& worker = worker_of(timeline);
    if (worker.shares_queues && !waiting.is_crowded() && may_spin()) {
        // The order among the streams matters, and they signal by events.
        leave_to_worker(timeline);
        if (!is_issued()) help_to_start_streams(worker);
        if (timeline.wait_issued(number, never)) issue_until(timeline, is_done, Issuing::by_polling_caller);
    } else {
        if (!right.is_attended(Clock::now()) && !worker.is_oversubscribed()) {
            // This is no loop, so its graphs would be as cold as this thread.
            right.attended_at = Time();
            if (!worker.doorbell.is_asleep()) give_way_to_worker(timeline, number);
        }
        if (!is_issued()) issue_until(timeline, is_done, waiting.issuing());
    }
    if (!is_issued()) leave_to_worker(timeline);
    const bool has_completed = timeline.wait_completed(number, never);
    if (is_short) right.attended_at = Clock::now();
    return has_completed;
}

bool flush(Timeline& timeline, std::uint64_t number, Time deadline) {
    const auto is_issued = [&] { return timeline.issued() >= number; };
    if (is_issued()) return true;
    hook::point("drain.wait");
    if (deadline == never) issue_until(timeline, is_issued, Issuing::by_caller);
    leave_to_worker(timeline);
    return timeline.wait_issued(number, deadline);
}

void issue_through(Timeline& timeline, std::uint64_t number, const std::atomic<bool>& is_lent,
                   InContext in_context) {
    issue_until(
        timeline, [&] { return is_lent || timeline.issued() >= number; }, Waiting(timeline).issuing(),
        in_context);
}

void note_borrowing(Timeline& timeline, bool has_begun, Time now) {
    IssueRight& right = timeline.right;
    if (!has_begun && !right.is_borrowed) return;
    if (has_begun) right.is_often_borrowed = right.is_attended(now);
    right.is_borrowed = has_begun;
    if (may_spin()) right.attended_at = now;
}

void leave_to_worker(Timeline& timeline) {
    if (*timeline.right.attended_at == Time()) return;
    timeline.right.attended_at = Time();
    timeline.hub().doorbell.ring();
}

bool may_touch(Timeline& timeline, const ir::Region& memory) {
    const std::uint64_t last = timeline.last_submitted();
    const Attendance attendance(timeline);
    const Issuer issuer(timeline, Clock::now() + spinning_time);
    if (!issuer) return true;
    timeline.hub().intake.sort();
    issuer.take_in();
    for (std::uint64_t number = timeline.completed() + 1; number <= last; ++number) {
        const Entry* const entry = issuer.state().backlog.find(number);
        if (entry == nullptr || ir::may_touch(entry->command, memory)) return true;
    }
    return false;
}

}  // namespace sluice
