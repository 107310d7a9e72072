#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "workers/device/worker.hpp"

namespace sluice {

inline Status work_cut_off(int ordinal) {
    return failure(Code::timeout, "CUDA device ", ordinal,
                   " has been released and may be reset, but work on it was cut off");
}

/// One worker for each device, started on first use. Several devices may stand for one GPU. Any thread may
/// use it.
class WorkerSet {
public:
    /// `ordinals` gives CUDA's index of each device. The driver must outlive every worker.
    WorkerSet(const Driver& driver, std::vector<int> ordinals);
    WorkerSet(const WorkerSet&) = delete;
    WorkerSet& operator=(const WorkerSet&) = delete;
    ~WorkerSet();

    [[nodiscard]] int size() const { return static_cast<int>(ordinals_.size()); }
    Expected<int> ordinal_of(int device) const;

    /// Starts it if need be, as after a reset.
    Expected<std::shared_ptr<Worker>> worker(int device);

    /// Stops the workers of one GPU, so that nothing of its context is held. The next use starts afresh.
    Status restart(int ordinal, Time deadline);

    /// Waits until all that was submitted to the GPU's streams has ended.
    bool finish(int ordinal, Time deadline);

    /// Before a reset: restarts, or if the deadline does not allow that, halts the workers and says so.
    /// Either way the driver is given nothing of the context again.
    Status give_up(int ordinal, Time deadline);

    /// Whether any has taken its options.
    bool is_any_prepared();
    /// For the process's exit: halts for good.
    void halt(Time deadline);

private:
    /// What a GPU's present workers share, for those that have stopped.
    class Latest {
    public:
        void set(const std::shared_ptr<GpuResources>& shared) {
            const std::lock_guard lock(mutex_);
            releaser_ = std::shared_ptr<Releaser>(shared, shared ? &shared->releaser : nullptr);
        }
        std::shared_ptr<Releaser> releaser() {
            const std::lock_guard lock(mutex_);
            return releaser_;
        }

    private:
        std::mutex mutex_;
        std::shared_ptr<Releaser> releaser_;
    };

    /// Its mutex is held while a worker starts or stops, which must not hold up other GPUs.
    struct Gpu {
        std::mutex mutex;
        std::shared_ptr<GpuResources> shared;
        std::shared_ptr<Latest> latest = std::make_shared<Latest>();
        std::map<int, std::shared_ptr<Worker>> workers;
        /// Those that were halted with work on the GPU, which may write their memory until it is reset.
        std::vector<std::shared_ptr<Worker>> cut_off;
    };

    /// Needs the GPU's mutex held.
    static Status stop_workers(Gpu& gpu, Time deadline);
    static std::vector<std::shared_ptr<Worker>> workers_of(Gpu& gpu);

    const Driver& driver_;
    const std::vector<int> ordinals_;
    std::vector<Gpu> gpus_;
    std::atomic<bool> is_halted_ = false;
};

}  // namespace sluice
