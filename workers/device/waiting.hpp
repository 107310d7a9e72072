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

/// Issues up to that command, as far as that can be done now.
void issue_through(Timeline& timeline, std::uint64_t number);
/// For a borrower: issues until `is_lent` holds, as far as that can be done now.
void issue_to_borrow(Timeline& timeline, Time deadline, const std::function<bool()>& is_lent);
void note_borrowing(Timeline& timeline, bool has_begun);

/// For any other wait: the worker is not to expect a caller to issue.
void leave_to_worker(Timeline& timeline);

/// Whether any of its unfinished commands may read or write that memory. True if that cannot be told now.
bool may_touch(Timeline& timeline, const ir::Region& memory);

}  // namespace sluice
