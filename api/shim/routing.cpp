#include "routing.hpp"

#include "treatments.hpp"

namespace sluice::shim {
namespace {

template <class Flush>
void flush_and_count(Site& site, Flush flush) {
    if (!is_observed()) [[likely]]
        return flush();
    ++site.direct_calls;
    if (!is_anything_queued()) return;
    const std::string name = "drain for " + site.name;
    const trace::Span span(name);
    const Time start = Clock::now();
    flush();
    site.drains.add(start);
}

}  // namespace

[[gnu::hot]] Route::Route(Call& call, CUstream given, bool may_be_queued)
    : context(real_driver().current()), handle(call.stream(given)), call_(call) {
    stream = run_.turn_to(context, handle);
    if (may_be_queued) {
        pays_ = run_.extend() && stream != nullptr && stream->may_queue && stream->gpu->context == context;
    } else {
        run_.end();
    }
    if (stream == nullptr) return;
    Credits& credits = stream->gpu->credits;
    credits.flush_before(*stream);
    if (pays_ && stream->timeline == nullptr) prepare_to_queue(*stream);
    pays_ &= stream->timeline != nullptr;
    if (may_be_queued && !pays_ && run_.is_long()) run_.rest();
    if (pays_) credits.refresh(*stream, run_.has_just_begun());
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

[[gnu::hot]] void Route::flush() const {
    flush_and_count(call_.site, [this] {
        if (stream != nullptr && stream->gpu->credits.has_queued()) stream->flush();
    });
}

[[gnu::hot]] CUresult Route::forward(std::uint32_t entries) const {
    flush();
    if (stream != nullptr) stream->gpu->credits.begin_direct(entries);
    const CUresult result = call_.forward();
    if (stream != nullptr) stream->gpu->credits.end_direct(stream, entries);
    if (result != CUDA_SUCCESS && is_fatal(result)) run_.end();
    return result;
}

[[gnu::hot]] Answer go_direct(Call& call) {
    Run::own().end();
    flush_and_count(call.site, [] { flush_all(); });
    return std::nullopt;
}

}  // namespace sluice::shim
