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

/// A function such as a host function's launch, or a wait for a value.
constexpr std::uint32_t entries_of_small_call = 4;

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
    if (!pays_) return;
    if (stream->timeline == nullptr) prepare_to_queue(*stream, run_.take_long_calls());
    pays_ = stream->timeline != nullptr;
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
    const CUresult result = call_.forward<most_arguments>();
    if (stream != nullptr) stream->gpu->credits.end_direct(stream, entries);
    if (result != CUDA_SUCCESS && is_fatal(result)) run_.end();
    return result;
}

[[gnu::hot]] Answer go_direct(Call& call) {
    Run::own().end();
    flush_and_count(call.site, [] { flush_all(); });
    return std::nullopt;
}

/// It may hold its stream until other streams' work has run, which must not get behind it in a shared
/// hardware queue.
[[gnu::hot]] Answer on_stream(Call& call) {
    flush_all();
    return Route(call, call.named_stream(), false).forward(entries_of_small_call);
}

/// Such as a graph's launch, which may also record or wait for events that other streams have queued.
Answer of_unknown_size(Call& call) {
    flush_all();
    return Route(call, call.named_stream(), false).forward(all_entries);
}

Answer on_unknown_stream(Call& call) {
    go_direct(call);
    // The stream may be any context's, so the current one has to be among them.
    std::ignore = hold_stream(real_driver().current(), CU_STREAM_LEGACY);
    const std::vector<std::shared_ptr<Gpu>> gpus = all_gpus();
    for (const auto& gpu : gpus) gpu->credits.begin_direct(all_entries);
    const CUresult result = call.forward<most_arguments>();
    for (const auto& gpu : gpus) gpu->credits.end_direct(nullptr, all_entries);
    return result;
}

}  // namespace sluice::shim
