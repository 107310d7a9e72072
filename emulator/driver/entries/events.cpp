#include <chrono>
#include <optional>

#include "capture.hpp"
#include "stream.hpp"

using namespace sluice::host;

namespace {

using Clock = std::chrono::steady_clock;

// An event's latest record.
struct Record {
    Points points{};                            // empty, and so reached, until the first record
    std::shared_ptr<Clock::time_point> time{};  // if it is timed; to be read once the points are reached
    std::optional<CapturePoint> captured{};
};

struct Event : Resource {
    using Handle = CUevent;

    Event(Context& owner, bool takes_time) : Resource(&owner), is_timed(takes_time) {}

    // The record, for a caller who asks about it.
    [[nodiscard]] const Record& observed() const {
        if (record.captured) refuse_captured_event(*record.captured);
        return record;
    }

    const bool is_timed;
    Record record;
};

Record record_on(Lock& lock, const std::shared_ptr<Stream>& stream, bool is_timed) {
    if (stream->capture) return {.captured = capture_point(*stream)};
    if (!is_timed) return {{submit(lock, stream, {})}};
    const auto time = std::make_shared<Clock::time_point>();
    const auto take_time = [time] {
        *time = Clock::now();
        return true;
    };
    return {{submit(lock, stream, {take_time})}, time};
}

// As in CUDA, only recording needs the event's context to be the current one.
std::shared_ptr<Event> any_event(CUevent handle) {
    auto event = find<Event>(handle);
    event->context->require_usable();
    return event;
}

}  // namespace

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
    return entry([&](Lock&) {
        constexpr unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING;
        Context& context = current_context();
        require(handle != nullptr && (flags & ~known) == 0);
        *handle = add(std::make_shared<Event>(context, (flags & CU_EVENT_DISABLE_TIMING) == 0));
    });
}

CUresult cuEventDestroy(CUevent handle) {
    return entry([&](Lock&) {
        any_event(handle);
        remove_resource(handle);
    });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
    return entry([&](Lock& lock) {
        Context& context = current_context_for_work(lock);
        const auto event = find_in<Event>(context, handle);
        event->record = record_on(lock, stream_in(context, stream), event->is_timed);
    });
}

CUresult cuEventQuery(CUevent handle) {
    return entry([&](Lock&) {
        const auto event = any_event(handle);
        const Points& recorded = event->observed().points;
        require_unsafe_calls_allowed();
        return query(*event->context, recorded);
    });
}

CUresult cuEventSynchronize(CUevent handle) {
    return entry([&](Lock& lock) {
        const auto event = any_event(handle);
        const Points recorded = event->observed().points;  // a record made during the wait must not extend it
        require_unsafe_calls_allowed();
        synchronize(lock, *event->context, recorded);
    });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
    return entry([&](Lock&) {
        require(milliseconds != nullptr);
        const auto start = any_event(start_handle);
        const auto end = any_event(end_handle);
        const Record& first = start->observed();
        const Record& last = end->observed();
        require(first.time && last.time && start->context == end->context, CUDA_ERROR_INVALID_HANDLE);
        for (const Record* record : {&first, &last})
            require(query(*start->context, record->points) == CUDA_SUCCESS, CUDA_ERROR_NOT_READY);
        *milliseconds = std::chrono::duration<float, std::milli>(*last.time - *first.time).count();
    });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    return entry([&](Lock& lock) {
        const auto stream = stream_in(current_context_for_work(lock), handle);
        require(flags == CU_EVENT_WAIT_DEFAULT);
        const Record& record = any_event(event)->record;
        if (record.captured) return follow(stream, *record.captured);
        if (stream->capture && record.points.empty()) return;
        require_not_capturing(*stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        submit(lock, stream, {.after = record.points});
    });
}
