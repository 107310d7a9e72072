#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "workers/issue/device_resources.hpp"

namespace sluice {

class WorkerLoop;

/// Set once code has been loaded that may call printf.
inline std::atomic<bool> kernels_may_print = false;

/// For tests: slows every worker, so that anything that could overtake a queued command does.
inline std::atomic<std::uint32_t> delay_microseconds = 0;

struct WorkerOptions {
    std::size_t staging_bytes = std::size_t{24} << 20U;
    /// Signal completion with events, even where streams can write to memory.
    bool use_events = false;
    bool operator==(const WorkerOptions&) const = default;
};

/// One context's streams, and the thread that issues those that no caller does. Any thread may call it. It
/// must be stopped before it is dropped.
class Worker final : public StreamHub, public std::enable_shared_from_this<Worker> {
public:
    /// Workers on the same GPU have that in common: `gpu` is used if set, and set otherwise. Starting makes
    /// no driver resource, and pins nothing. `other` is served in place of the primary context, and must
    /// outlast the worker's stop.
    static Expected<std::shared_ptr<Worker>> start(const Driver& driver, int ordinal,
                                                   std::shared_ptr<GpuResources>& gpu,
                                                   CUcontext other = nullptr);

    Worker() = default;

    /// Makes what streams of Sluice's own need. The first call can wait for the GPU.
    Status prepare_own_streams(const WorkerOptions& options = {});
    [[nodiscard]] bool is_prepared() const { return is_prepared_; }

    Expected<std::shared_ptr<Timeline>> open(const TimelineOptions& options) override;
    void forget(Timeline& timeline) override;
    /// Those that have not been closed, or whose closing has not retired.
    std::vector<std::shared_ptr<Timeline>> open_timelines();

    /// Adds what has happened on all its streams, closed ones too.
    void add_counts_to(CounterSet& total);

    /// Needs the context current, and can wait for the GPU.
    void prepare_small_copies();

    /// Waits until the graphs that were being built, or destroyed, have been.
    void wait_for_graphs();
    /// Waits until what was being issued has been, and every graph from before then has been destroyed. False
    /// if the deadline came first.
    bool drop_graphs(Time deadline);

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

    /// Has the driver write out what kernels have printed, if any can. With a deadline, on another thread.
    void flush_output(Time deadline);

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

    /// Wakes every waiter with `reason` and makes no further driver call, but releases nothing. False if
    /// another thread may still be calling the driver for one of its streams.
    bool halt(const Status& reason, Time deadline);

    /// Whether so many threads are waiting that they need the worker's core more than its help.
    [[nodiscard]] bool is_oversubscribed() const { return waiters >= platform::core_count() / 2 + 2; }

    Releaser& releaser() { return gpu_->releaser; }
    [[nodiscard]] const QueueCredits& credits() const { return gpu_->credits; }
    /// Only while holding the right to a stream that has not ended, and has commands that are not retired.
    DeviceResources& resources(const Issuer& /*issuer*/) { return *resources_; }

    Timestamps timestamps;
    CopyKernels copy_kernels;
    RunCopier run_copier{copy_kernels};
    /// Threads that are waiting for its streams with no time limit.
    alignas(cache_line) std::atomic<std::uint32_t> waiters = 0;

private:
    friend class WorkerLoop;

    [[nodiscard]] Status stopped() const { return context_.driver->life->ending(); }
    /// Waits until each stream's holder has let go of it once.
    bool wait_for_issuers(Time deadline);
    /// Has the worker end, and waits for that.
    void request_end(Status reason, CUresult fault, Time deadline);

    alignas(cache_line) PrimaryHold primary_;
    std::shared_ptr<GpuResources> gpu_;
    std::unique_ptr<DeviceResources> resources_;

    std::mutex preparing_mutex_;
    std::atomic<bool> uses_counters_ = false;
    int most_urgent_priority_ = 0;
    /// It has no work of any command's, so asking about it shows only whether the context is alive.
    OwnedStream probe_;
    /// Set after the above.
    std::atomic<bool> is_prepared_ = false;

    std::mutex stop_mutex_;

    std::mutex mutex_;
    std::unordered_map<Timeline*, std::shared_ptr<Timeline>> open_;
    std::vector<std::shared_ptr<Timeline>> forgotten_;
    CounterSet closed_counts_;
    bool is_abandoned_ = false;
    Status requested_end_;
    CUresult reported_fault_ = CUDA_SUCCESS;
    Status ending_;
    Latch ended_;

    /// Only its own thread uses it.
    std::shared_ptr<WorkerLoop> loop_;
    std::thread thread_;
};

inline Worker& worker_of(const Timeline& timeline) { return static_cast<Worker&>(timeline.hub()); }

}  // namespace sluice
