#include "routing.hpp"

#include "treatments.hpp"

namespace sluice::shim {
namespace {

template <class Flush>
void flush_and_count(Site& site, Flush flush) {
    const auto hand_over = [&] { Run::own().hand_over(), flush(); };
    if (!is_observed()) [[likely]]
        return hand_over();
    ++site.direct_calls;
    if (!is_anything_queued()) return hand_over();
    const std::string name = "drain for " + site.name;
    const trace::Span span(name);
    const Time start = Clock::now();
    hand_over();
    site.drains.add(start);
}

}  // namespace

[[gnu::hot]] Route::Route(Call& call, CUstream given, bool may_be_queued)
    : context(real_driver().current()), handle(call.stream(given)), call_(call) {
    stream = named_ = run_.turn_to(context, handle);
    const bool is_wanted = may_be_queued && run_.extend(call.site);
    if (!may_be_queued) run_.end();
    if (stream == nullptr) return;
    Credits& credits = stream->gpu->credits;
    credits.flush_before(*stream);
    if (!is_wanted || stream->may_be_captured()) return;
    if (handle == CU_STREAM_PER_THREAD) [[unlikely]] {
        if (!run_.is_long() || !run_.is_vouched()) return;
        stream = run_.substitute.enter(*named_);
        if (stream == nullptr) run_.forget_length(), stream = named_;
    }
    pays_ = stream->may_queue && stream->gpu->context == context;
    if (pays_ && stream->timeline == nullptr) {
        prepare_to_queue(*stream);
        if (stream->timeline != nullptr) run_.payoff.note_new_stream();
    }
    pays_ &= stream->timeline != nullptr;
    if (!pays_) {
        run_.rest();
        return;
    }
    count_calls(*stream->gpu);
    credits.refresh(*stream, run_.has_just_begun());
}

bool Route::wait_for_room() {
    Credits& credits = stream->gpu->credits;
    if (!is_observed()) return credits.wait_for_room(*stream);
    const trace::Span span("make room in the queue");
    const Time start = Clock::now();
    const bool has_room = credits.wait_for_room(*stream);
    room_waits.add(start);
    return has_room;
}

[[gnu::hot]] void Route::flush() {
    // Going to and fro costs more than a few calls save.
    if (std::exchange(stream, named_) != named_) run_.forget_length(), pays_ = false;
    flush_and_count(call_.site, [this] {
        if (stream != nullptr && stream->gpu->credits.has_queued()) stream->flush();
    });
}

[[gnu::hot]] CUresult Route::forward(std::uint32_t entries) {
    flush();
    if (stream != nullptr) {
        // A call that is captured reaches no queue.
        if (CUstreamCaptureStatus capture{};
            stream->may_be_captured() && handle != CU_STREAM_LEGACY &&
            real_driver().stream_is_capturing(handle, &capture) == CUDA_SUCCESS &&
            capture == CU_STREAM_CAPTURE_STATUS_ACTIVE)
            entries = 0;
        if (stream->writes_through != no_number) stream->writes_through = no_number;
        stream->gpu->credits.begin_direct(entries);
    }
    const CUresult result = call_.forward();
    if (stream != nullptr) stream->gpu->credits.end_direct(stream, entries);
    run_.note_direct();
    return run_.note_result(result);
}

[[gnu::hot]] CUresult Route::wait(std::uint32_t entries, const std::function<CUresult()>& calls) {
    run_.end();
    flush();
    if (stream == nullptr) return run_.note_wait(calls());
    Credits& credits = stream->gpu->credits;
    if (entries > 0) credits.begin_direct(entries);
    const Time began = is_observed() ? Clock::now() : Time();
    const std::uint64_t timed_before = call_.site.real_calls.count();
    const CUresult result = credits.observe(stream, calls);
    if (is_observed() && call_.site.real_calls.count() == timed_before) call_.site.real_calls.add(began);
    if (entries > 0) credits.end_direct(stream, entries, result == CUDA_SUCCESS);
    return run_.note_wait(result);
}

[[gnu::hot]] Answer go_direct(Call& call) {
    Run& run = Run::own();
    run.end();
    run.note_unseen_result();
    flush_and_count(call.site, [] { flush_all(); });
    return std::nullopt;
}

}  // namespace sluice::shim
