#pragma once

#include <atomic>
#include <functional>

#include "ir/command.hpp"
#include "workers/driver/driver.hpp"
#include "workers/platform/clock.hpp"
#include "workers/threading/spin.hpp"

namespace sluice {

class Timeline;

/// On an *errand*, a thread issues the few commands that it has just submitted and is now waiting for. When
/// many threads each wait for a few commands, there is nothing to batch, and one worker would be their limit.
///
/// The worker opens the stream for errands, and makes no call on it until it has closed it again. Commands
/// still go through the queue, and the worker enters them afterwards. Any thread may use this, except where
/// noted.
class Errands {
public:
    /// How many of the stream's commands may be unfinished when an errand ends.
    static constexpr std::uint32_t most_unfinished = 6;

    enum class Phase : std::uint8_t {
        closed,
        open,
        /// A thread is on an errand.
        busy,
        /// Command `next` is a borrowing that has begun, and the event has been recorded before it.
        lent,
        /// The worker has to go on from here.
        spent,
        /// The same, and the driver has refused command `next`.
        refused,
    };

    struct State {
        Phase phase = Phase::closed;
        /// The first command that is not issued or, while busy, not about to be.
        std::uint64_t next = 0;

        bool operator==(const State&) const = default;
    };

    /// Whether the stream's last wait could have been an errand. If so, submitters call note().
    [[nodiscard]] bool is_wanted() const { return is_wanted_; }
    /// Keeps a copy of a command on the thread that submitted it.
    static void note(std::uint64_t stream, std::uint64_t number, const ir::Command& command);

    /// For a thread that is about to wait for a command, with no time limit: a driver call has none. Runs an
    /// errand if the stream is open, or opens before `is_over` holds. True if the command has then finished
    /// on the GPU or, if it is this thread's borrowing, has begun.
    bool volunteer(Timeline& timeline, std::uint64_t number, bool is_borrowing,
                   const std::function<bool()>& is_over);
    /// For a thread that is about to wait for a command, and will not issue it. If the stream is open, the
    /// worker takes it back at once.
    void leave_to_worker(Timeline& timeline, std::uint64_t number);
    /// For a borrower that has given the stream back, with no failure. False if the worker has to be told.
    bool note_returned(std::uint64_t number) {
        return change({Phase::lent, number}, {Phase::open, number + 1});
    }

    /// Waits until the errand that is under way, if any, has made its calls.
    [[nodiscard]] bool wait_out(Time deadline) const;

    [[nodiscard]] State state() const;

    // ---- Worker only ----

    void open(std::uint64_t next, CUevent event);
    /// No further errand will begin.
    void recall() { is_recalled_ = true; }
    /// Whether it is to take the stream back as soon as it can.
    [[nodiscard]] bool needs_worker() const;
    /// Until the next wait says otherwise.
    void note_unwanted() { is_wanted_ = false; }
    /// False if the state is no longer that. It must not be busy.
    bool close(State state);
    /// After closing: what the driver said to the last call.
    [[nodiscard]] CUresult result() const { return result_; }
    /// While tracing: when the work began that an errand last saw the end of.
    [[nodiscard]] Time finished_work_began() const { return finished_work_began_; }

private:
    bool change(State from, State to);
    bool run(Timeline& timeline, State found, std::uint64_t number, bool is_borrowing);
    State carry_out(Timeline& timeline, std::uint64_t next, std::uint64_t number, bool is_borrowing);
    State finish(Timeline& timeline, std::uint64_t number, bool is_borrowing);

    /// Apart from the state, because every submit reads it.
    alignas(cache_line) std::atomic<bool> is_wanted_ = false;
    alignas(cache_line) std::atomic<std::uint64_t> state_ = 0;
    std::atomic<bool> is_recalled_ = false;
    std::atomic<Time> finished_work_began_{};

    // These are the busy thread's, and the worker's while the stream is closed.
    CUevent event_ = nullptr;
    CUresult result_ = CUDA_SUCCESS;
    Time work_began_;
};

}  // namespace sluice
