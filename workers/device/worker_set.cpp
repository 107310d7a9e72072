#include "workers/device/worker_set.hpp"

#include <algorithm>

#include "workers/base/platform/heap.hpp"

namespace sluice {
namespace {

/// After the deadline for draining, the time that threads get to leave the driver.
constexpr std::chrono::milliseconds halting_time{500};

bool has_context_been_reset(const Worker& worker) {
    const Driver& driver = *worker.context().driver;
    unsigned long long id = 0;
    return driver.context_id(driver.life->handle, &id) != CUDA_SUCCESS || id != driver.life->id;
}

}  // namespace

WorkerSet::WorkerSet(const Driver& driver, std::vector<int> ordinals)
    : driver_(driver), ordinals_(std::move(ordinals)), gpus_(static_cast<std::size_t>(driver.devices)) {}

WorkerSet::~WorkerSet() {
    for (int ordinal = 0; ordinal < driver_.devices; ++ordinal) std::ignore = restart(ordinal, never);
}

Expected<int> WorkerSet::ordinal_of(int device) const {
    if (device < 0 || device >= size()) {
        return failure(Code::no_device, "there is no device ", device, ": the devices are 0 to ", size() - 1);
    }
    return ordinals_[static_cast<std::size_t>(device)];
}

Expected<std::shared_ptr<Worker>> WorkerSet::worker(int device, const WorkerOptions& options) {
    SLUICE_LET(ordinal, ordinal_of(device));
    const platform::WaitForMemory patient;
    Gpu& gpu = gpus_[static_cast<std::size_t>(ordinal)];
    const std::lock_guard lock(gpu.mutex);
    if (is_halted_) return failure(Code::closed, "the process is exiting");
    if (std::any_of(gpu.workers.begin(), gpu.workers.end(),
                    [](const auto& entry) { return entry.second->context().driver->is_stale(); })) {
        SLUICE_TRY(stop_workers(gpu, never));
    }
    std::erase_if(gpu.cut_off, [](const auto& worker) { return has_context_been_reset(*worker); });
    if (const auto found = gpu.workers.find(device); found != gpu.workers.end()) return found->second;
    SLUICE_LET(started, Worker::start(driver_, ordinal, options, gpu.shared));
    return gpu.workers[device] = started;
}

Status WorkerSet::restart(int ordinal, Time deadline) {
    Gpu& gpu = gpus_.at(static_cast<std::size_t>(ordinal));
    const std::lock_guard lock(gpu.mutex);
    return stop_workers(gpu, deadline);
}

Status WorkerSet::stop_workers(Gpu& gpu, Time deadline) {
    for (const auto& [device, worker] : gpu.workers) SLUICE_TRY(worker->stop(deadline));
    if (gpu.shared) gpu.shared->releaser.disable(never);
    for (const auto& [device, worker] : gpu.workers) worker->context().driver->life->is_over = true;
    if (gpu.shared) gpu.shared->releaser.discard();
    gpu.workers.clear();
    gpu.shared.reset();
    return {};
}

std::vector<std::shared_ptr<Worker>> WorkerSet::workers_of(Gpu& gpu) {
    const std::lock_guard lock(gpu.mutex);
    std::vector<std::shared_ptr<Worker>> workers;
    workers.reserve(gpu.workers.size());
    for (const auto& [device, worker] : gpu.workers) workers.push_back(worker);
    return workers;
}

bool WorkerSet::finish(int ordinal, Time deadline) {
    bool finished = true;
    for (const auto& worker : workers_of(gpus_.at(static_cast<std::size_t>(ordinal)))) {
        // What an abandoned stream has on the GPU is left for stopping to wait for.
        for (const auto& timeline : worker->open_timelines())
            finished &=
                timeline->wait_completed(timeline->last_submitted(), deadline) || timeline->has_ended();
    }
    return finished;
}

Status WorkerSet::give_up(int ordinal, Time deadline) {
    Gpu& gpu = gpus_.at(static_cast<std::size_t>(ordinal));
    // Without the lock, which code that has one of the streams may need before it gives that back.
    for (const auto& worker : workers_of(gpu)) std::ignore = worker->wind_down(deadline);
    const std::lock_guard lock(gpu.mutex);
    Status stopped = stop_workers(gpu, deadline);
    if (stopped.ok()) return stopped;
    for (const auto& [device, worker] : gpu.workers) {
        const ContextLife& life = *worker->context().driver->life;
        if (!life.is_over.exchange(true)) gpu.cut_off.push_back(worker);
        worker->halt(life.ending(), Clock::now() + halting_time);
    }
    gpu.shared->releaser.disable(Clock::now() + halting_time);
    return stopped;
}

void WorkerSet::halt(Time deadline) {
    is_halted_ = true;
    for (Gpu& gpu : gpus_) {
        std::unique_lock lock(gpu.mutex, std::defer_lock);
        for (Backoff backoff; !lock.try_lock() && !has_passed(deadline);) backoff.pause();
        if (!lock.owns_lock() || !gpu.shared) continue;
        gpu.shared->releaser.disable(deadline);
        for (const auto& [device, worker] : gpu.workers) {
            for (const auto& timeline : worker->open_timelines())
                timeline->wait_issued(timeline->last_submitted(), deadline);
        }
        for (const auto& [device, worker] : gpu.workers)
            worker->halt({Code::closed, "the process is exiting"}, Clock::now() + halting_time);
    }
}

}  // namespace sluice
