#include "workers/timeline/timeline.hpp"

#include "workers/hooks.hpp"
#include "workers/log.hpp"
#include "workers/platform/heap.hpp"
#include "workers/staging/host_copy.hpp"
#include "workers/timeline/countdown.hpp"
#include "workers/worker.hpp"

namespace sluice {
namespace {

/// The worker needs microseconds to catch up, unless it is stalled or has lost its core.
constexpr std::chrono::milliseconds settling_time{50};

/// The attachment of a wait. It lives in the waiting stream's share, so that submitting needs no heap.
struct WaitTarget final : Attachment {
    WaitTarget(std::shared_ptr<Timeline> target, Chunk* chunk) : timeline(std::move(target)), home(chunk) {}

    void release() noexcept override {
        timeline.reset();
        home->release();
    }

    std::shared_ptr<Timeline> timeline;
    Chunk* home;
};

template <class Compare>
void move_towards(std::atomic<std::uint64_t>& bound, std::uint64_t value, Compare is_further) {
    for (std::uint64_t old = bound; is_further(value, old) && !bound.compare_exchange_weak(old, value);) {
    }
}

std::uint64_t next_id() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
}

}  // namespace

Timeline::Timeline(std::shared_ptr<Worker> worker, const TimelineOptions& chosen, Words* words,
                   OwnedStream owned)
    : worker_(std::move(worker)),
      words_(words),
      numbering_(hook::value("stream.last_number", 0)),
      limit_(last_submitted() + chosen.capacity),
      retired_(last_submitted()),
      issued_(last_submitted()),
      options(chosen),
      id(next_id()),
      stream(chosen.foreign.value_or(owned.get())),
      arguments(worker_->staging().arguments),
      uploads(worker_->staging().uploads),
      downloads(worker_->staging().downloads) {
    track.backlog = Backlog(last_submitted());
    track.next = last_submitted() + 1;
    track.owned_stream = std::move(owned);
}

Timeline::~Timeline() {
    if (words_ != nullptr) worker_->words().give_back(words_);
}

Status Timeline::refusal() const {
    if (has_ended()) return ending();
    const Status cause = ledger.failure_through(no_number);
    if (cause.ok() || options.on_failure == OnFailure::remember) return {};
    return failure(Code::stream_failed,
                   "the stream has failed, and takes no commands until it is cleared: ", cause.message());
}

bool Timeline::raise_limit(std::uint64_t ended) {
    // Frees are counted before they are numbered, so read the number first.
    const std::uint64_t last = numbering_.last();
    move_towards(limit_, ended + options.capacity + frees_, std::greater());
    return last < limit_;
}

[[gnu::always_inline]] inline void Timeline::rouse_worker() {
    Doorbell& doorbell = worker_->doorbell();
    if (doorbell.is_in(Doorbell::Depth::doze)) [[unlikely]] {
        if (errands.state().phase == Errands::Phase::closed) doorbell.ring();
    }
}

[[gnu::always_inline]] inline std::uint64_t Timeline::push(const ir::Command& command, Attachment* attachment,
                                                           std::uint64_t limit) {
    trace::Span span(command, id);
    delay_samples_.note_submitting(last_submitted(), 1);
    const std::uint64_t number = worker_->queue().push(this, command, attachment, numbering_, limit);
    rouse_worker();
    span.cover(number);
    if (errands.is_wanted()) [[unlikely]]
        Errands::note(id, number, command);
    return number;
}

[[gnu::hot]] std::uint64_t Timeline::try_submit(const ir::Command& command, Attachment* attachment) {
    std::uint64_t number = 0;
    while (number == 0 && has_room()) number = push(command, attachment, limit_);
    if (std::holds_alternative<ir::Clear>(command)) move_towards(last_clear_, number, std::greater());
    return number;
}

std::uint64_t Timeline::try_submit_if_idle(const ir::Command& command, Attachment* attachment) {
    return is_idle() ? push(command, attachment, completed() + 1) : 0;
}

std::uint64_t Timeline::try_submit_group(std::span<const Draft> drafts, std::uint64_t limit) {
    trace::Span span("group", id, 0, trace::Event::Kind::submit);
    const std::uint64_t last = groups.add(drafts.size(), limit, completed(), [&] {
        std::uint64_t taken = 0;
        delay_samples_.note_submitting(last_submitted(), drafts.size());
        while (taken == 0 && has_room()) taken = worker_->queue().push(this, drafts, numbering_, limit_);
        return taken;
    });
    rouse_worker();
    span.cover(last, drafts.size());
    if (last != 0 && errands.is_wanted()) {
        for (std::uint64_t number = last - drafts.size(); const Draft& draft : drafts)
            Errands::note(id, ++number, draft.command);
    }
    return last;
}

Draft Timeline::draft_wait(Timeline& target, std::uint64_t number, bool orders_only) {
    const Piece home = arguments.take(sizeof(WaitTarget));
    return {ir::Wait{target.id, number, orders_only},
            home ? new (home.data) WaitTarget(target.shared_from_this(), home.chunk) : nullptr};
}

std::uint64_t Timeline::try_submit_wait(Timeline& target, std::uint64_t number, bool orders_only) {
    const Draft wait = draft_wait(target, number, orders_only);
    return wait.attachment != nullptr ? try_submit_or_release(wait) : 0;
}

Timeline& Timeline::target_of(const Entry& wait) {
    return *static_cast<WaitTarget*>(wait.attachment)->timeline;
}

void Timeline::submit_free(ir::Free::What what, Attachment* attachment) {
    ++frees_;
    if (!worker_->unless_stopped([&] { push(ir::Free{what}, attachment, no_number); })) attachment->release();
}

void Timeline::close() {
    const platform::WaitForMemory patient;
    after_submitted_work({shared_from_this()}, ir::Free::What::stream, [this] {
        branches.close();
        worker_->forget(*this);
    });
}

std::uint64_t Timeline::completed() const {
    if (words_ == nullptr) return retired_;
    // The word first: a download's hold is in place before anything that could carry the word past it.
    const std::uint64_t word = words_->number;
    return std::max(std::min(word, hold_ - 1), retired_.load());
}

Status Timeline::outcome(std::uint64_t number) const {
    if (completed() >= number) return ledger.outcome(number);
    if (has_ended()) return ending();
    return Status(Code::timeout);
}

Status Timeline::wait(std::uint64_t number, Time deadline) {
    wait_completed(number, deadline);
    return outcome(number);
}

bool Timeline::wait_completed(std::uint64_t number, Time deadline) {
    const auto reached = [this, number] { return completed() >= number; };
    if (reached() || deadline == at_once) return reached();
    const trace::Span span("wait for a ticket", id, number);
    const auto is_over = [&] { return reached() || has_ended(); };
    if (deadline == never) errands.volunteer(*this, number, false, is_over);
    errands.leave_to_worker(*this, number);
    spin_until(is_over, spin_times().waiter, deadline);
    return sleep_until(number, reached, deadline);
}

bool Timeline::wait_retired(std::uint64_t number, Time deadline) {
    return sleep_until(
        number, [this, number] { return retired_ >= number; }, deadline);
}

bool Timeline::sleep_until(std::uint64_t number, const std::function<bool()>& done, Time deadline) {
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

void Timeline::ask_to_wake_at(std::uint64_t number) {
    move_towards(wake_at_, number, std::less());
    hook::point("wait.asked");
}

void Timeline::note_refusal(std::uint64_t number, CUresult result) {
    if (refusal_ != CUDA_SUCCESS) return;
    refused_number_ = number;
    refusal_ = result;
}

CUresult Timeline::take_refusal(std::uint64_t number) {
    return refusal_ != CUDA_SUCCESS && refused_number_ <= number ? refusal_.exchange(CUDA_SUCCESS)
                                                                 : CUDA_SUCCESS;
}

bool Timeline::wait_issued(std::uint64_t number, Time deadline) {
    const auto issued = [this, number] { return issued_ >= number; };
    const auto over = [&] { return issued() || has_ended(); };
    if (over()) return issued();
    const trace::Span span("drain", id, number);
    errands.leave_to_worker(*this, number);
    if (!spin_until(over, spin_times().waiter, deadline)) drained_.wait(over, deadline);
    return issued();
}

void Timeline::settle() {
    const std::uint64_t target = completed();
    if (retired_ >= target) return;
    worker_->doorbell().ring();
    wait_retired(target, Clock::now() + settling_time);
}

void Timeline::watch(std::uint64_t number, std::function<void(Status)> watcher) {
    hook::point("watch.add");
    {
        const std::lock_guard lock(watchers_mutex_);
        watchers_.emplace(number, std::move(watcher));
        first_watched_ = watchers_.begin()->first;
    }
    hook::point("watch.look");
    if (retired_ >= number || has_ended()) call_watchers();
}

void Timeline::call_watchers() {
    // Called under the lock, so that they are called in order.
    const std::lock_guard lock(watchers_mutex_);
    while (!watchers_.empty() && (watchers_.begin()->first <= retired_ || has_ended())) {
        const auto watcher = watchers_.extract(watchers_.begin());
        first_watched_ = watchers_.empty() ? no_number : watchers_.begin()->first;
        watcher.mapped()(outcome(watcher.key()));
    }
}

Status Timeline::cancel(std::uint64_t number) {
    const bool cancelled = ledger.cancel(groups.start_of(number), groups.ticket_of(number), completed());
    hook::point("cancel.recorded");
    await_copy_out();
    if (!cancelled) return failure(Code::too_late, "command ", number, " has already been issued");
    worker_->doorbell().ring();
    return {};
}

void Timeline::cancel_all() {
    cancel_through(last_submitted(), {Code::cancelled, "the stream's commands were cancelled on request"});
}

void Timeline::revoke(const Status& reason) { cancel_through(no_number, reason); }

void Timeline::abandon(const Status& reason) {
    if (has_ended()) return;
    revoke(reason);
    end(reason);
}

void Timeline::cancel_through(std::uint64_t last, const Status& reason) {
    ledger.cancel_through(last, reason, completed());
    await_copy_out();
    worker_->doorbell().ring();
}

void Timeline::condemn(const Status& reason) {
    const std::uint64_t done = completed();
    ledger.condemn_from(done + 1, reason, done);
    end(reason);
}

void Timeline::end(const Status& reason) {
    // A waiter that wakes may free its destination at once.
    await_copy_out();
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

Status Timeline::ending() const {
    const std::lock_guard lock(ending_mutex_);
    return ending_;
}

void Timeline::await_copy_out() { const std::lock_guard lock(copy_out_mutex_); }

void Timeline::copy_out(const CopyOut& piece) {
    hook::point("copy_out.begin");
    {
        const std::lock_guard lock(copy_out_mutex_);
        if (ledger.outcome(piece.number).ok()) {
            hook::point("copy_out.write");
            const trace::Span span("copy on the host", id, piece.number);
            copy_on_host(piece.copy, piece.first, piece.size);
            if (piece.is_last && piece.report != nullptr) *piece.report = piece.items;
        }
        hook::point("copy_out.deliver");
        if (piece.is_last) ledger.deliver(piece.number);
    }
    ++copy_outs_done_;
}

void Timeline::fail(std::uint64_t number, const Status& cause) {
    ledger.fail(number, groups.ticket_of(number), cause, options.on_failure == OnFailure::cancel_followers,
                completed());
    log::write(log::Level::error, cause.message());
}

void Timeline::publish_issued(std::uint64_t number) {
    hook::point("issue.publish");
    issued_ = number;
    drained_.notify();
}

void Timeline::publish_retired(std::uint64_t number) {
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

void Timeline::count(CounterSet::Counter CounterSet::*counter, std::uint64_t amount) {
    counters.*counter += amount;
    worker_->counters().*counter += amount;
}

void Timeline::count_batch(std::uint64_t first) {
    const std::uint64_t size = track.next - first;
    raise_record(&CounterSet::deepest_backlog, counters.queued - counters.issued);
    raise_record(&CounterSet::largest_batch, size);
    count(&CounterSet::batches);
    count(&CounterSet::issued, size);
    delay_samples_.note_issued(first, track.next - 1, [this](Duration delay) {
        const auto nanoseconds = static_cast<std::uint64_t>(std::chrono::nanoseconds(delay).count());
        count(&CounterSet::delays_sampled);
        count(&CounterSet::total_delay, nanoseconds);
        raise_record(&CounterSet::longest_delay, nanoseconds);
    });
}

void Timeline::raise_record(CounterSet::Counter CounterSet::*record, std::uint64_t value) {
    if (value <= counters.*record) return;
    counters.*record = value;
    move_towards(worker_->counters().*record, value, std::greater());
}

}  // namespace sluice
