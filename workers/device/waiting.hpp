// Waits for a stream. With no time limit, the waiting thread issues the stream itself, by the worker's own
// executor. With one it never calls the driver, since a driver call has none.
#pragma once

#include "workers/stream/timeline.hpp"

namespace sluice {

/// While one lives, the worker does not try for the stream.
class Attendance {
public:
    explicit Attendance(Timeline& timeline) : timeline_(timeline) { ++timeline.right.callers; }
    Attendance(const Attendance&) = delete;
    Attendance& operator=(const Attendance&) = delete;
    ~Attendance();

private:
    Timeline& timeline_;
};

/// These are false if the deadline, or the stream's end, came first.
bool wait_until_completed(Timeline& timeline, std::uint64_t number, Time deadline);
/// Until the driver has the command; not for the GPU.
bool flush(Timeline& timeline, std::uint64_t number, Time deadline = never);
inline bool flush(Timeline& timeline) { return flush(timeline, timeline.last_submitted()); }

/// Whether the thread has a ContextScope of the stream's context already.
enum class InContext { no, yes };

/// For code that wants the raw stream: issues up to that command, as far as that can be done now, or until
/// it has the stream.
void issue_through(Timeline& timeline, std::uint64_t number, const std::atomic<bool>& is_lent,
                   InContext in_context);
void note_borrowing(Timeline& timeline, bool has_begun, Time now);

/// For any other wait: the worker is not to expect a caller to issue.
void leave_to_worker(Timeline& timeline);

/// Whether any of its unfinished commands may read or write that memory. True if that cannot be told now.
bool may_touch(Timeline& timeline, const ir::Region& memory);

}  // namespace sluice
