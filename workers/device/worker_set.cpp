#include "workers/device/worker_set.hpp"

#include <algorithm>

#include "workers/base/platform/heap.hpp"

namespace sluice {
namespace {

/// After the deadline for draining, the time that threads get to leave the driver.
constexpr std::chrono::milliseconds halting_time{500};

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

Expected<std::shared_ptr<Worker>> WorkerSet::worker(int device) {
    SLUICE_LET(ordinal, ordinal_of(device));
    const platform::WaitForMemory patient;
    Gpu& gpu = gpus_[static_cast<std::size_t>(ordinal)];
    const std::lock_guard lock(gpu.mutex);
    if (is_halted_) return failure(Code::closed, "the process is exiting");
    if (std::any_of(gpu.workers.begin(), gpu.workers.end(),
                    [](const auto& entry) { return entry.second->context().driver->is_stale(); })) {
        SLUICE_TRY(stop_workers(gpu, never));
    }
    std::erase_if(gpu.cut_off, [](const auto& worker) { return worker->context().driver->has_been_reset(); });
    if (const auto found = gpu.workers.find(device); found != gpu.workers.end()) return found->second;
    SLUICE_LET(started, Worker::start(driver_, ordinal, gpu.shared));
    gpu.latest->set(gpu.shared);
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
    gpu.latest->set(nullptr);
    if (gpu.shared) gpu.shared->releaser.retire([latest = gpu.latest] { return latest->releaser(); });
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
                timeline->wait_completed(timeline->last_to_await(), deadline) || timeline->has_ended();
        worker->flush_output(std::min(deadline, Clock::now() + halting_time));
    }
    return finished;
}

bool WorkerSet::is_any_prepared() {
    return std::ranges::any_of(gpus_, [](Gpu& gpu) {
        return std::ranges::any_of(workers_of(gpu), [](const auto& worker) {
            return worker->is_prepared() && !worker->context().driver->is_stale();
        });
    });
}

Status WorkerSet::give_up(int ordinal, Time deadline) {
    Gpu& gpu = gpus_.at(static_cast<std::size_t>(ordinal));
    // Without the lock, which code that has one of the streams may need before it gives that back.
    for (const auto& worker : workers_of(gpu)) std::ignore = worker->wind_down(deadline);
    const std::lock_guard lock(gpu.mutex);
    if (stop_workers(gpu, deadline).ok()) return {};
    bool is_safe = true;
    for (const auto& [device, worker] : gpu.workers) {
        const ContextLife& life = *worker->context().driver->life;
        if (!life.is_over.exchange(true)) gpu.cut_off.push_back(worker);
        is_safe &= worker->halt(life.ending(), Clock::now() + halting_time);
    }
    gpu.shared->releaser.disable(Clock::now() + halting_time);
    if (is_safe) return work_cut_off(ordinal);
    return failure(Code::would_block, "CUDA device ", ordinal,
                   " has been released, but a reset is not safe yet: a queued function, an FFT, a GEMM or "
                   "another thread is still making calls for one of its streams. Call this again");
}

void WorkerSet::halt(Time deadline) {
    is_halted_ = true;
    for (Gpu& gpu : gpus_) {
        std::unique_lock lock(gpu.mutex, std::defer_lock);
        for (Backoff backoff; !lock.try_lock() && !has_passed(deadline);) backoff.pause();
        if (!lock.owns_lock() || !gpu.shared) continue;
        gpu.shared->releaser.disable(deadline);
        for (const auto& [device, worker] : gpu.workers)
            worker->halt({Code::closed, "the process is exiting"}, Clock::now() + halting_time);
    }
}

}  // namespace sluice
