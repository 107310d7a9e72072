// Threads that may not wait, because what they waited for could be waiting for them.
#pragma once

#include <array>

#include "workers/device/waiting.hpp"

namespace sluice::runtime {

/// While one lives, this thread may not wait. A callback would hold up all others, and code that has a raw
/// stream holds up that stream and any that wait for it.
class NoWaiting {
public:
    enum class Who { anyone, callback, queued_function, borrower };

    explicit NoWaiting(Who who) : previous_(std::exchange(current, who)) {}
    NoWaiting(const NoWaiting&) = delete;
    NoWaiting& operator=(const NoWaiting&) = delete;
    ~NoWaiting() { current = previous_; }

    static const char* subject() {
        constexpr std::array subjects{"", "a callback", "a queued function",
                                      "a thread that has borrowed a stream"};
        return subjects.at(static_cast<std::size_t>(current));
    }

    static inline thread_local Who current = Who::anyone;

private:
    Who previous_;
};

inline bool may_wait() { return NoWaiting::current == NoWaiting::Who::anyone; }
inline bool has_raw_stream() { return NoWaiting::current > NoWaiting::Who::callback; }

inline Status may_not_wait() {
    return failure(Code::would_block, NoWaiting::subject(),
                   " may not wait: attach a callback to the ticket, or hand the work to a thread");
}

/// Calls `wait(deadline)`. On a thread that may not wait, the deadline has already passed and a timeout says
/// why.
template <class Wait>
Status wait_if_allowed(Time deadline, Wait wait) {
    if (deadline == at_once || may_wait()) return wait(deadline);
    Status status = wait(at_once);
    return status.code() == Code::timeout ? may_not_wait() : status;
}

}  // namespace sluice::runtime
