#include "runtime/objects/stream.hpp"

#include <deque>

#include "runtime/process/settings.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// Keeps the handles of the latest closed streams alive, and of all that still have work.
struct History {
    std::mutex mutex;
    std::deque<std::pair<Handle, std::shared_ptr<Timeline>>> streams;
};

History& history() {
    static auto* const instance = new History;
    return *instance;
}

void remember_closed(Handle handle, const std::shared_ptr<Timeline>& timeline) {
    std::vector<Handle> expired;
    std::unique_lock lock(history().mutex);
    auto& streams = history().streams;
    streams.emplace_back(handle, timeline);
    // Two at a time, so that a history that has grown shrinks again.
    for (int looked = 0; looked != 2 && streams.size() > closed_stream_history; ++looked) {
        streams.front().second->is_idle() ? expired.push_back(streams.front().first)
                                          : streams.push_back(streams.front());
        streams.pop_front();
    }
    lock.unlock();
    withdraw_handles(expired);
}

}  // namespace

void forget_streams_of_old_workers() {
    const platform::WaitForMemory patient;
    std::vector<Handle> expired;
    std::unique_lock lock(history().mutex);
    const StreamHub* latest = nullptr;
    for (const auto& [handle, timeline] : history().streams)
        latest = timeline->hub().is_stopping() ? &timeline->hub() : latest;
    std::erase_if(history().streams, [&](const auto& closed) {
        const StreamHub& hub = closed.second->hub();
        if (!hub.is_stopping() || &hub == latest) return false;
        expired.push_back(closed.first);
        return true;
    });
    lock.unlock();
    withdraw_handles(expired);
}

Expected<std::shared_ptr<Stream>> hold_open_stream(Handle handle) {
    const ReadSection section;
    SLUICE_LET(stream, find_open_stream(section, handle));
    return share(*stream);
}

Expected<Handle> open_stream(Handle client, int device, const StreamOptions& options) {
    if (options.priority < 0) {
        return failure(Code::invalid_argument, "priority ", options.priority,
                       " is negative: 0 is normal, and higher is more urgent");
    }
    if (options.capacity > most_capacity) {
        return failure(Code::invalid_argument, "a capacity of ", options.capacity, " exceeds the limit of ",
                       most_capacity);
    }
    SLUICE_LET(owner, hold_device(client, device));
    SLUICE_LET(configured, settings());
    TimelineOptions chosen = configured.timeline;
    chosen.priority = options.priority;
    if (options.capacity != 0) chosen.capacity = options.capacity;
    if (options.batching) chosen.batching = *options.batching;

    const platform::WaitForMemory patient;
    SLUICE_LET(timeline, owner.device->worker->open(chosen));
    owner.client->add_timeline(timeline);
    auto handle = enter_handle(std::make_shared<Stream>(owner, timeline, options));
    if (!handle.ok()) {
        timeline->close();
        owner.client->note_closed(timeline);
    }
    return handle;
}

Status close_stream(Handle handle) {
    SLUICE_LET(stream, hold_open_stream(handle));
    if (stream->is_closed.exchange(true)) return ReadSection::explain(handle, Kind::stream);
    hook::point("close.marked");
    ReadSection::synchronize();
    stream->timeline->close();
    hook::point("close.submitted");
    stream->event_imports.close();
    stream->event_exports.close();
    stream->client->note_closed(stream->timeline);
    remember_closed(handle, stream->timeline);
    return {};
}

Status cancel_stream(Handle handle) {
    SLUICE_LET(stream, hold_open_stream(handle));
    stream->timeline->cancel_all();
    return {};
}

Status synchronize_stream(Handle handle, Time deadline) {
    SLUICE_LET(stream, hold_open_stream(handle));
    Timeline& timeline = *stream->timeline;
    const std::uint64_t last = timeline.last_to_await();
    return wait_if_allowed(deadline, [&](Time allowed) {
        const bool completed = wait_until_completed(timeline, last, allowed);
        // A client's commands are skipped a moment before its timelines end.
        if (timeline.has_ended()) return timeline.ending();
        if (!completed) return Status(Code::timeout);
        if (timeline.failures.outcome(last).code() == Code::closed) return client_closed();
        worker_of(timeline).flush_output(allowed);
        return timeline.failures.failure_through(last);
    });
}

}  // namespace sluice::runtime
