#include "workers/stream/timeline.hpp"

#include "workers/base/hooks.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/trace/trace.hpp"
#include "workers/stream/countdown.hpp"
#include "workers/stream/staging/host_copy.hpp"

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

std::uint64_t next_id() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
}

}  // namespace

Timeline::Timeline(std::shared_ptr<StreamHub> shared, const TimelineOptions& chosen,
                   CompletionCounter* completion_counter, OwnedStream owned)
    : Progress(next_id(), hook::value("stream.last_number", 0), completion_counter),
      hub_(std::move(shared)),
      numbering_(issued()),
      limit_(issued() + chosen.capacity),
      options(chosen),
      stream(chosen.foreign ? chosen.foreign->handle : owned.get()),
      arguments(hub_->staging.arguments),
      uploads(hub_->staging.uploads),
      downloads(hub_->staging.downloads),
      right(issued(), std::move(owned)) {}

Timeline::~Timeline() {
    if (completion_counter_ != nullptr) hub_->completion_counters.give_back(completion_counter_);
}

Status Timeline::refusal() const {
    if (has_ended()) return ending();
    const Status cause = failures.failure_through(no_number);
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

[[gnu::always_inline]] inline std::uint64_t Timeline::push(const ir::Command& command, Attachment* attachment,
                                                           std::uint64_t limit) {
    trace::Span span(command, id);
    delay_samples_.note_submitting(last_submitted(), 1);
    const std::uint64_t number = hub_->queue.push(this, command, attachment, numbering_, limit);
    if (hub_->is_standing_back) [[unlikely]]
        call_worker();
    span.cover(number);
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
        while (taken == 0 && has_room()) taken = hub_->queue.push(this, drafts, numbering_, limit_);
        return taken;
    });
    if (hub_->is_standing_back) call_worker();
    span.cover(last, drafts.size());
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
    if (!hub_->unless_stopped([&] { push(ir::Free{what}, attachment, no_number); })) attachment->release();
}

void Timeline::close() {
    const platform::WaitForMemory patient;
    after_submitted_work({shared_from_this()}, ir::Free::What::stream, [this] {
        branches.close();
        hub_->forget(*this);
    });
}

void Timeline::settle() {
    const std::uint64_t target = completed();
    if (retired() >= target) return;
    hub_->doorbell.ring();
    wait_retired(target, Clock::now() + settling_time);
}

Status Timeline::cancel(std::uint64_t number) {
    const bool cancelled = failures.cancel(groups.start_of(number), groups.ticket_of(number), completed());
    hook::point("cancel.recorded");
    await_copy_out();
    if (!cancelled) return failure(Code::too_late, "command ", number, " has already been issued");
    hub_->doorbell.ring();
    return {};
}

void Timeline::cancel_all() {
    cancel_through(last_submitted(), {Code::cancelled, "the stream's commands were cancelled on request"});
}

void Timeline::drop_downloads() {
    const std::lock_guard lock(copy_out_mutex_);
    drops_downloads_ = true;
}

void Timeline::revoke(const Status& reason) { cancel_through(no_number, reason); }

void Timeline::abandon(const Status& reason) {
    if (has_ended()) return;
    revoke(reason);
    end(reason);
}

void Timeline::cancel_through(std::uint64_t last, const Status& reason) {
    failures.cancel_through(last, reason, completed());
    await_copy_out();
    hub_->doorbell.ring();
}

void Timeline::condemn(const Status& reason) {
    const std::uint64_t done = completed();
    failures.condemn_from(done + 1, reason, done);
    // A waiter that wakes may free its destination at once.
    await_copy_out();
    end(reason);
}

void Timeline::await_copy_out() { const std::lock_guard lock(copy_out_mutex_); }

void Timeline::copy_out(const CopyOut& piece) {
    hook::point("copy_out.begin");
    {
        const std::lock_guard lock(copy_out_mutex_);
        if (drops_downloads_)
            failures.cancel_downloads({Code::cancelled, "the client's downloads were cancelled on request"},
                                      completed());
        if (failures.outcome(piece.number).ok()) {
            hook::point("copy_out.write");
            const trace::Span span("copy on the host", id, piece.number);
            copy_on_host(piece.copy, piece.first, piece.size);
            if (piece.is_last && piece.report != nullptr) *piece.report = piece.items;
        }
        hook::point("copy_out.deliver");
        if (piece.is_last) failures.deliver(piece.number);
    }
    ++copy_outs_done_;
}

}  // namespace sluice
