#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unordered_map>

#include "workers/equipment.hpp"
#include "workers/releaser.hpp"
#include "workers/rest.hpp"
#include "workers/spare_events.hpp"
#include "workers/staging/staging.hpp"
#include "workers/timestamps.hpp"

namespace sluice {

struct WorkerOptions {
    std::size_t staging_bytes = std::size_t{24} << 20U;
    /// Signal completion with events, even where streams can write to memory.
    bool use_events = false;
    /// For tests: slows the worker, so that anything that could overtake a queued command does.
    std::uint32_t delay_microseconds = 0;
};

/// The thread that issues one device's commands, and what its streams share. Any thread may call it, except
/// where noted. It must be stopped before it is dropped.
class Worker : public std::enable_shared_from_this<Worker> {
public:
    /// Workers on the same GPU share a releaser: `releaser` is used if set, and set otherwise.
    static Expected<std::shared_ptr<Worker>> start(const Driver& driver, int ordinal,
                                                   const WorkerOptions& options,
                                                   std::shared_ptr<Releaser>& releaser);

    explicit Worker(const WorkerOptions& options)
        : staging_(options.staging_bytes), delay_(options.delay_microseconds) {}

    Expected<std::shared_ptr<Timeline>> open(const TimelineOptions& options);

    /// Waits until all that was submitted to any stream has been handed to the driver; not for the GPU.
    bool drain(Time deadline);

    /// Those that have not been closed, or whose closing has not retired.
    std::vector<std::shared_ptr<Timeline>> open_timelines();
    /// Waits until the chains that were being built, or destroyed, have been.
    void wait_for_chains();
    /// Waits until the worker and errands have finished what they were issuing, and every chain from before
    /// then has been destroyed. False if the deadline came first.
    bool drop_chains(Time deadline);
    /// How many entries of the hardware queues its streams take up.
    [[nodiscard]] std::uint32_t in_flight() const { return in_flight_; }

    /// Runs `calls`, which return a Status, on this thread with the context current, unless the worker has
    /// ended.
    template <class Calls>
    Status with_context(Calls calls) {
        const std::shared_lock staying(stopping_mutex_);
        SLUICE_TRY(ending());
        const ContextScope scope(context_);
        SLUICE_TRY(scope.status());
        return calls(*context_.driver);
    }

    /// Why the worker takes no more commands, if it does not.
    Status ending() const { return ended_.is_set() ? ending_ : Status{}; }
    /// The same, after asking the driver.
    Status health();

    /// Copies out of pinned memory that the context allocated, unless a reset has unmapped that.
    Status read_pinned(void* destination, const void* source, std::size_t size);

    /// Opens no more streams, cancels what has not been issued, and waits for what has.
    Status wind_down(Time deadline);
    /// Winds down, and drops every driver resource. After a timeout the streams are abandoned but the
    /// resources are kept, and it can be called again.
    Status stop(Time deadline);

    /// Wakes every waiter with `reason` and makes no further driver call, but releases nothing.
    void halt(const Status& reason, Time deadline);

    [[nodiscard]] const Context& context() const { return context_; }
    Releaser& releaser() { return *releaser_; }
    Staging& staging() { return staging_; }
    Doorbell& doorbell() { return doorbell_; }
    CounterSet& counters() { return counters_; }
    Timestamps& timestamps() { return timestamps_; }
    Mover& mover() { return mover_; }
    SpareEvents& spare_events() { return spare_events_; }

    // ---- For timelines ----

    CommandQueue& queue() { return queue_; }
    WordPool& words() { return words_; }

    /// Calls `push` only if the worker is certain to see the result.
    template <class Push>
    bool unless_stopped(Push push) {
        const std::shared_lock lock(stopping_mutex_);
        if (!is_stopping_) push();
        return !is_stopping_;
    }

    /// Called when the free that closes the timeline has retired, on whichever thread notices that last.
    void forget(Timeline& timeline);

private:
    /// Makes the driver resources and starts the thread, or else leaves none.
    Status begin(const WorkerOptions& options);
    [[nodiscard]] Status stopped() const { return context_.driver->life->ending(); }
    /// Waits until the errands that are under way have made their calls.
    bool wait_out_errands(Time deadline);
    /// Has the worker end, and waits for that.
    void request_end(Status reason, CUresult fault, Time deadline);

    // Worker only.
    void run();
    bool take_in();
    bool serve();
    bool issue(Timeline& timeline);
    bool may_issue(const Timeline& timeline);
    void publish_in_flight();
    void judge_crowding();
    /// Whether it only watches errands, of more threads than there are cores. Spinning would then take a core
    /// from one of them, and it would take streams back from those that are merely waiting for a core.
    [[nodiscard]] bool is_in_the_way() const;
    void read_mail();
    void check_for_fault();
    void end(Status reason);

    Doorbell doorbell_;
    CommandQueue queue_{doorbell_};
    CounterSet counters_;
    PrimaryHold primary_;
    Context context_;
    std::shared_ptr<Releaser> releaser_;
    Staging staging_;
    std::chrono::microseconds delay_;
    WordPool words_;
    Timestamps timestamps_;
    SpareEvents spare_events_;
    Mover mover_;
    bool uses_words_ = false;
    int most_urgent_priority_ = 0;
    /// Always idle: querying it shows only whether the context is alive.
    OwnedStream probe_;

    /// Shared by calls that need the driver resources, or the thread, to stay.
    std::shared_mutex stopping_mutex_;
    std::atomic<bool> is_stopping_ = false;
    std::mutex stop_mutex_;

    std::mutex mutex_;
    std::unordered_map<Timeline*, std::shared_ptr<Timeline>> open_;
    std::vector<std::shared_ptr<Timeline>> forgotten_;
    std::vector<std::shared_ptr<Latch>> evictions_;
    bool is_abandoned_ = false;
    Status requested_end_;
    CUresult reported_fault_ = CUDA_SUCCESS;
    Status ending_;
    Latch ended_;

    alignas(cache_line) std::atomic<std::uint32_t> in_flight_ = 0;

    // Worker only.
    alignas(cache_line) std::unique_ptr<Equipment> equipment_;
    Rest rest_{doorbell_, queue_};
    std::array<Entry, 256> intake_;
    /// Timelines with commands that are not retired, most urgent first, and those that will join them.
    std::vector<std::shared_ptr<Timeline>> active_;
    std::vector<std::shared_ptr<Timeline>> arrivals_;
    bool has_entered_ = false;
    Time next_fault_check_;
    std::thread thread_;
};

}  // namespace sluice
