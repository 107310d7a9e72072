#include "credits.hpp"

#include "pacing.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;

/// A launch on an idle GPU has run by then.
constexpr Duration least_patience = 30us;
/// Only for launches past a queue's worth, for which plain CUDA would block too. Graphs gain little on longer
/// ones.
constexpr Duration patience_per_command = 8us;
constexpr Duration most_patience = 50ms;
/// Between questions that have shown nothing.
constexpr std::int64_t calls_between_questions = 256;
constexpr std::int64_t calls_per_stream_asked = 16;
/// After this, the caller issues its backlog itself.
constexpr Duration workers_turn = 500us;

}  // namespace

std::shared_mutex& Credits::questions() {
    static auto* const instance = new std::shared_mutex;
    return *instance;
}

std::uint64_t Credits::total() const {
    // In this order, so that what is issued in between is counted twice, rather than not at all.
    const std::uint64_t waiting = queued();
    return waiting + in_driver_;
}

[[gnu::hot]] bool Credits::try_reserve(const Stream& stream, const Timeline& timeline,
                                       std::uint32_t entries) {
    if (sharers_ > 1 && timeline.backlog() * sharers_ > limit_) return false;
    queued_[static_cast<std::size_t>(stream.kind)] += entries;
    if (total() + worker_of(timeline).credits().in_flight() <= limit_ && !is_barred_) [[likely]]
        return true;
    cancel(stream.kind, entries);
    return false;
}

void Credits::cancel(StreamKind kind, std::uint32_t entries) {
    queued_[static_cast<std::size_t>(kind)] -= entries;
}

[[gnu::hot]] void Credits::note_queued(Stream& stream) {
    if (stream.is_listed) [[likely]]
        return;
    const std::lock_guard lock(lock_);
    if (!stream.is_listed.exchange(true)) busy_.push_back(stream.shared_from_this());
}

void Credits::note_issued(Stream& stream, std::uint32_t taken) {
    in_driver_ += taken;
    end_direct(&stream, taken);
}

void Credits::make_way() {
    for (Backoff backoff; is_barred_;) backoff.pause();
    // A direct call could take the room that another thread's command is counting on, even one not yet
    // pushed.
    for (Backoff backoff; has_queued() && total() > limit_ && flush_all();) backoff.pause();
}

[[gnu::hot]] void Credits::end_direct(Stream* stream, std::uint32_t entries, bool has_run) {
    if (has_run) return static_cast<void>(in_driver_ -= entries);
    (stream != nullptr ? stream->account : strays_).charged += entries;
    if (stream != nullptr) note_queued(*stream);
}

std::vector<std::shared_ptr<Stream>> Credits::busy_streams() {
    const ReadSection section;
    const std::lock_guard lock(lock_);
    std::uint32_t with_backlog = 0;
    std::erase_if(busy_, [&](const auto& stream) {
        // Before looking, since whoever adds to the stream does that first, and then looks at this.
        stream->is_listed = false;
        const Timeline* timeline = stream->timeline;
        const bool has_backlog = timeline != nullptr && timeline->backlog() > 0;
        with_backlog += has_backlog ? 1 : 0;
        if (has_backlog || stream->account.refunded < stream->account.charged) stream->is_listed = true;
        return !stream->is_listed;
    });
    if (sharers_ != std::max(with_backlog, 1U)) sharers_ = std::max(with_backlog, 1U);
    return busy_;
}

bool Credits::flush_all(Time deadline) {
    bool is_flushed = true;
    if (!has_queued()) return is_flushed;
    for (const auto& stream : busy_streams()) is_flushed &= stream->flush(deadline);
    return is_flushed;
}

[[gnu::hot]] void Credits::flush_before(const Stream& stream) {
    if (stream.kind == StreamKind::non_blocking) return;
    const StreamKind other = stream.kind == StreamKind::legacy ? StreamKind::blocking : StreamKind::legacy;
    if (queued_[static_cast<std::size_t>(other)] == 0) [[likely]]
        return;
    for (const auto& earlier : busy_streams()) {
        if (earlier->kind == other) earlier->flush();
    }
}

bool Credits::wait_for_room(Stream& stream) {
    const std::shared_ptr<Timeline> timeline = stream.held_timeline();
    if (!timeline || in_driver_ + worker_of(*timeline).credits().in_flight() > limit_ * 7 / 8) return false;
    std::ignore = busy_streams();
    const std::uint64_t backlog = timeline->backlog();
    if (backlog == 0) return false;
    // A quarter keeps the caller from coming back at once, and the worker from running dry.
    const std::uint64_t wanted = timeline->last_submitted() - backlog * 3 / 4;
    return timeline->wait_issued(wanted, Clock::now() + workers_turn) || sluice::flush(*timeline, wanted);
}

void Credits::refund(Account& account, std::uint64_t charged) {
    std::uint64_t before = account.refunded;
    while (before < charged && !account.refunded.compare_exchange_weak(before, charged)) {
    }
    if (before < charged) in_driver_ -= charged - before;
}

bool Credits::refund_if_idle(Stream& stream, bool has_stream) {
    const std::shared_lock asking(questions());
    const std::uint64_t charged = stream.account.charged;
    if ((!stream.is_known && !has_stream) || stream.may_be_captured() || is_exiting) return false;
    const ContextScope scope({&real_driver(), stream.gpu->device, stream.gpu->context});
    if (!scope.is_entered() || real_driver().stream_query(stream.handle) != CUDA_SUCCESS) return false;
    refund(stream.account, charged);
    return true;
}

bool Credits::is_working() {
    return std::ranges::any_of(
        busy_streams(), [this](const auto& stream) { return stream->is_known && !refund_if_idle(*stream); });
}

bool Credits::synchronize_unless_capturing() {
    const std::shared_lock asking(questions());
    return !is_capturing() && observe(nullptr, real_driver().context_synchronize) == CUDA_SUCCESS;
}

void Credits::while_idle(CUcontext context, const std::function<void()>& action) {
    if (has_queued() || (in_driver_ != 0 && is_working())) return;
    const std::shared_lock asking(questions());
    if (is_barred_.exchange(true)) return;
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> lifted(
        &is_barred_, [](std::atomic<bool>* bar) { *bar = false; });
    if (is_capturing() || is_exiting) return;
    const Entered entered(context);
    // The legacy stream answers for the per-thread ones, which only their own threads can name.
    std::vector<std::pair<std::shared_ptr<Stream>, std::uint64_t>> before;
    for (const auto& busy : busy_streams()) {
        if (busy->handle == CU_STREAM_PER_THREAD) before.emplace_back(busy, busy->account.charged);
    }
    if (real_driver().stream_query(CU_STREAM_LEGACY) != CUDA_SUCCESS) return;
    for (const auto& [idle, charged] : before) refund(idle->account, charged);
    if (total() == 0) action();
}

void Credits::ask_driver(Stream& stream, bool begins_run) {
    // A run often follows a wait, so a question that is due waits a while for one to begin.
    if (--stream.calls_until_question > (begins_run ? 0 : -calls_between_questions)) return;
    const trace::Span span("wait for room on the GPU");
    stream.flush();
    const std::shared_ptr<Timeline> timeline = stream.held_timeline();
    const std::uint64_t issued = timeline ? timeline->issued() : 0;
    const std::uint64_t commands = issued - std::min(issued, stream.idle_at + queue_size_);
    const Time deadline =
        Clock::now() + least_patience +
        std::min(most_patience, static_cast<Duration::rep>(commands) * patience_per_command);
    bool is_idle = false;
    for (Backoff backoff; !(is_idle = refund_if_idle(stream)) && !has_passed(deadline);) backoff.pause();
    if (is_idle) stream.idle_at = issued;

    std::int64_t asked = 0;
    if (is_worth_asking()) {
        for (const auto& other : busy_streams()) {
            ++asked;
            if (other.get() != &stream) refund_if_idle(*other);
        }
    }
    stream.calls_until_question =
        is_worth_asking() ? std::max(calls_between_questions, asked * calls_per_stream_asked) : 0;
}

CUresult Credits::observe(Stream* stream, const std::function<CUresult()>& wait) {
    const auto settle = [this](Stream& idle, std::uint64_t charged) {
        refund(idle.account, charged);
        if (idle.calls_until_question > 0) idle.calls_until_question = 0;
        const ReadSection section;
        if (const Timeline* timeline = idle.timeline) idle.idle_at = timeline->issued();
    };
    if (stream != nullptr) {
        const std::uint64_t charged = stream->account.charged;
        const CUresult result = wait();
        if (result == CUDA_SUCCESS) settle(*stream, charged);
        return result;
    }
    const std::uint64_t strays = strays_.charged;
    std::vector<std::pair<std::shared_ptr<Stream>, std::uint64_t>> before;
    for (const auto& busy : busy_streams()) before.emplace_back(busy, busy->account.charged);
    const CUresult result = wait();
    if (result != CUDA_SUCCESS) return result;
    refund(strays_, strays);
    for (const auto& [idle, charged] : before) settle(*idle, charged);
    return result;
}

void Credits::write_off(Stream& stream) {
    const std::uint64_t charged = stream.account.charged;
    if (stream.account.refunded < charged) refund_if_idle(stream);
    stream.is_known = false;
    await_questions();
    strays_.charged += charged - std::min(charged, stream.account.refunded.exchange(no_number));
    // Often enough that the list holds few streams that have gone, and seldom enough to cost each of them
    // little.
    std::unique_lock lock(lock_);
    if (2 * ++written_off_ < busy_.size()) return;
    written_off_ = 0;
    lock.unlock();
    std::ignore = busy_streams();
}

void Credits::clear() {
    const std::lock_guard lock(lock_);
    busy_.clear();
}

}  // namespace sluice::shim
