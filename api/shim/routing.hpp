// The two ways of a call that names a stream: queued, or direct.
#pragma once

#include "call.hpp"
#include "copy_resources.hpp"
#include "pacing.hpp"
#include "workers/driver/direct.hpp"

namespace sluice::shim {

/// Such as a host function's launch, or a wait for a value.
inline constexpr std::uint32_t entries_of_small_call = 4;

/// Where a call is made. Making one counts the call, and hands over what the stream is ordered after.
class Route {
public:
    /// `may_be_queued` is false for a call that ends the thread's run.
    Route(Call& call, CUstream given, bool may_be_queued);

    /// Whether the call belongs to a run that is to be queued, in a context that has a worker.
    [[nodiscard]] bool pays() const { return pays_; }

    /// `make(section, timeline, draft)` fills in the command, or returns false to have the call go direct.
    /// After a draft, `submit(timeline, draft)` gives its number or 0.
    template <class Make, class Submit>
    bool try_to_queue(Make make, Submit submit) {
        if (!pays_ || !run_.is_vouched()) return false;
        Attempt attempt = attempt_once(make, submit);
        if (attempt == Attempt::no_room && wait_for_room()) attempt = attempt_once(make, submit);
        return attempt == Attempt::queued;
    }
    template <class Make>
    bool try_to_queue(Make make) {
        return try_to_queue(make, [](Timeline& timeline, const Draft& draft) {
            return timeline.try_submit(draft.command, draft.attachment);
        });
    }

    /// Hands over the stream's own commands.
    void flush();
    /// That, and the real call, which takes so many entries of a hardware queue.
    CUresult forward(std::uint32_t entries);
    /// The same for calls that, if they succeed, have waited for the stream's earlier work and their own.
    CUresult wait(std::uint32_t entries, const std::function<CUresult()>& calls);

    const CUcontext context;
    const CUstream handle;
    /// Null if no context is current. Until a flush, it may be a substitute.
    Stream* stream = nullptr;

private:
    enum class Attempt { queued, direct, no_room };

    template <class Make, class Submit>
    Attempt attempt_once(Make& make, Submit& submit) {
        const ReadSection section;
        Timeline* const timeline = stream->timeline;
        if (timeline == nullptr || !stream->may_queue || stream->gpu->worker == nullptr ||
            !stream->gpu->is_counted || named_->may_be_captured() || is_exiting || timeline->has_ended() ||
            !run_.finds_worker(timeline->hub().doorbell)) {
            return Attempt::direct;
        }
        hook::point("shim.open");
        Draft draft;
        if (!make(section, *timeline, draft)) return Attempt::direct;
        Credits& credits = stream->gpu->credits;
        const std::uint32_t entries = queue_entries(draft.command);
        const bool has_room = credits.try_reserve(*stream, *timeline, entries);
        if (has_room) run_.announce(*timeline);
        if (has_room && run_.follow_earlier(section, *timeline) && submit(*timeline, draft) != 0) [[likely]] {
            run_.note_queued();
            credits.note_queued(*stream);
            return Attempt::queued;
        }
        if (has_room) credits.cancel(stream->kind, entries);
        draft.release();
        return has_room ? Attempt::direct : Attempt::no_room;
    }

    bool wait_for_room();

    Call& call_;
    Run& run_ = Run::own();
    Stream* named_ = nullptr;
    bool pays_ = false;
};

}  // namespace sluice::shim
