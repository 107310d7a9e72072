// How much the shim may queue. A held stream may be released only by a later call, and that call drains, so
// a drain must always finish: the worker never parks the shim's streams, and so all that is queued or in
// flight has to fit a hardware queue. Streams lease shares of that room, so that a submit touches no shared
// counter.
#pragma once

#include <memory>

#include "call.hpp"
#include "runtime/handles.hpp"
#include "workers/worker.hpp"

namespace sluice::shim {

/// One stream's share. Any thread may use it.
class Room : public std::enable_shared_from_this<Room> {
public:
    explicit Room(std::shared_ptr<Timeline> wrapped) : timeline(std::move(wrapped)) {}

    /// Whether a command may be submitted within this section.
    [[nodiscard]] bool is_open(const runtime::Section& /*section*/) const {
        return timeline->last_submitted() + extra_ < allowed_through_;
    }
    /// Notes that a command takes this many entries of the hardware queue besides its own.
    void add_extra(std::uint32_t entries) { extra_ += entries; }

    /// Waits for the worker, and for a GPU that is making progress. False if the caller should go direct.
    bool reopen();
    /// The stream has been seen idle, so whatever was sent direct has left the hardware queue.
    void note_idle() { is_crowded_ = false; }

    /// Waits until all that any stream had accepted has been issued.
    static void drain_all(Time deadline = never);
    static bool is_all_issued();

    const std::shared_ptr<Timeline> timeline;

private:
    /// Adds this stream to the leaseholders, drops those that have fallen idle, and shares the room out
    /// again.
    void share_out();
    /// The most entries of the hardware queue that the backlog can come to.
    [[nodiscard]] std::uint64_t unissued_entries() const;
    void wait_for_worker(std::uint64_t lease);
    bool wait_for_gpu();

    std::atomic<std::uint64_t> allowed_through_ = 0;
    /// Of all commands so far, and of those known to be issued. Only a reopening opens a closed room.
    std::atomic<std::uint64_t> extra_ = 0;
    std::atomic<std::uint64_t> extra_issued_ = 0;
    /// In entries of the hardware queue.
    std::atomic<std::uint64_t> lease_ = 0;
    std::atomic<bool> is_crowded_ = false;
    /// The last number at the previous sharing out.
    std::uint64_t last_seen_ = 0;
};

}  // namespace sluice::shim
