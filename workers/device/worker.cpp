// What other threads ask of a worker. Its own thread is in worker_loop.cpp.
#include "workers/device/worker.hpp"
#include "workers/base/trace/trace.hpp"

#include <algorithm>
#include <cstring>

#include "workers/base/log.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/trace/nvtx.hpp"
#include "workers/device/waiting.hpp"
#include "workers/device/worker_loop.hpp"

namespace sluice {
namespace {

/// The worker answers at once, unless another thread's call has stalled the driver.
constexpr std::chrono::seconds answer_time{2};

/// What a poll allows for writing out what kernels have printed.
constexpr std::chrono::milliseconds output_time{1};
constexpr std::size_t most_timelines = 16384;

}  // namespace

Expected<std::shared_ptr<Worker>> Worker::start(const Driver& driver, int ordinal,
                                                std::shared_ptr<GpuResources>& gpu, CUcontext other) {
    if (trace::is_on(trace::Output::nvtx)) trace::nvtx::prepare();
    // The queue is too large to wait for.
    const platform::WaitForMemory impatient(false);
    auto worker = std::make_shared<Worker>();
    SLUICE_LET(context, worker->primary_.retain(driver, ordinal, other));
    worker->context_ = context;
    worker->gpu_ = gpu ? gpu : std::make_shared<GpuResources>(context);
    worker->resources_ = std::make_unique<DeviceResources>(worker->context_, *worker->gpu_, worker->doorbell,
                                                           worker->run_copier, worker->timestamps);
    const platform::WaitForMemory patient;
    worker->loop_ = std::make_shared<WorkerLoop>(*worker);
    worker->thread_ = platform::start_thread("sluice-worker", [&loop = *worker->loop_] { loop.run(); });
    gpu = worker->gpu_;
    log::write(log::Level::info, "started a worker on CUDA device ", ordinal, " (", driver.name_of(ordinal),
               ")");
    return worker;
}

Status Worker::prepare_own_streams(const WorkerOptions& options) {
    if (is_prepared_) return {};
    const platform::WaitForMemory patient;
    const std::lock_guard lock(preparing_mutex_);
    return is_prepared_ ? Status{} : with_context([&](const Driver& driver) {
        const auto has = [&](CUdevice_attribute which) {
            return driver.attribute(context_.ordinal, which) != 0;
        };
        // Windows, WSL2 and Jetson lack the second. There only a query of the driver's own lets the host at
        // managed memory, and on the first two starts work that is being held back.
        uses_counters_ = !options.use_events && has(CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS) &&
                         has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
        int least_urgent = 0;
        SLUICE_TRY(
            driver.check(driver.priority_range(&least_urgent, &most_urgent_priority_), "reading priorities"));
        CUstream stream = nullptr;
        SLUICE_TRY(
            driver.check(driver.stream_create(&stream, CU_STREAM_NON_BLOCKING, 0), "creating a stream"));
        OwnedStream probe(driver, stream);
        SLUICE_TRY(staging.pin(driver, options.staging_bytes));
        probe_ = std::move(probe);
        is_prepared_ = true;
        return Status{};
    });
}

void Worker::prepare_small_copies() {
    // Elsewhere a launch may be held back, and a spinning issuer would keep the host device from running.
    if (!uses_counters_ || !platform::has_several_cores()) return;
    copy_kernels.load(context_);
    run_copier.prepare(*context_.driver);
}

Expected<std::shared_ptr<Timeline>> Worker::open(const TimelineOptions& options) {
    if (!options.foreign) SLUICE_TRY(prepare_own_streams());
    const platform::WaitForMemory patient;
    const std::shared_lock staying(stopping_mutex_);
    SLUICE_TRY(ending());
    const Driver& driver = *context_.driver;
    const ContextScope scope(context_);
    SLUICE_TRY(scope.status());

    OwnedStream owned;
    if (!options.foreign) {
        // CUDA counts priorities downwards.
        const int priority = std::max(-options.priority, most_urgent_priority_);
        CUstream stream = nullptr;
        SLUICE_TRY(driver.check(driver.stream_create(&stream, CU_STREAM_NON_BLOCKING, priority),
                                "creating a stream"));
        owned = OwnedStream(driver, stream);
    }
    SLUICE_LET(counter, !options.foreign && uses_counters_ ? completion_counters.take(driver)
                                                           : Expected<CompletionCounter*>(nullptr));
    auto timeline = std::make_shared<Timeline>(shared_from_this(), options, counter, std::move(owned));

    const std::lock_guard lock(mutex_);
    if (!ending_.ok()) return ending_;
    if (is_abandoned_) return stopped();
    if (open_.size() >= most_timelines)
        return failure(Code::no_memory, "the device is at its limit of ", most_timelines,
                       " streams: close some");
    open_.emplace(timeline.get(), timeline);
    return timeline;
}

void Worker::forget(Timeline& timeline) {
    {
        const std::lock_guard lock(mutex_);
        // Once the worker has ended, stop() drops all that is still open, and an exit drops nothing.
        if (!ending_.ok()) return;
        forgotten_.push_back(timeline.shared_from_this());
        open_.erase(&timeline);
        closed_counts_.absorb(timeline.counters);
    }
    doorbell.ring();
}

std::vector<std::shared_ptr<Timeline>> Worker::open_timelines() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Timeline>> timelines;
    timelines.reserve(open_.size());
    for (const auto& [key, timeline] : open_) timelines.push_back(timeline);
    return timelines;
}

void Worker::add_counts_to(CounterSet& total) {
    const std::lock_guard lock(mutex_);
    total.absorb(closed_counts_);
    for (const auto& [key, timeline] : open_) total.absorb(timeline->counters);
}

void Worker::wait_for_graphs() {
    const std::lock_guard staying(stop_mutex_);
    if (resources_) resources_->graphs.wait_for_helper(ended_.is_set() ? Clock::now() + answer_time : never);
}

bool Worker::drop_graphs(Time deadline) {
    const std::shared_lock staying(stopping_mutex_);
    if (is_stopping_) return true;
    GraphStore& graphs = resources_->graphs;
    // Each of these can leave something for the next.
    return wait_for_issuers(deadline) && graphs.wait_for_helper(deadline) &&
           (resources_->has_ended || graphs.evict_all(deadline)) && graphs.wait_for_helper(deadline);
}

bool Worker::wait_for_issuers(Time deadline) {
    return std::ranges::all_of(open_timelines(), [deadline](const auto& timeline) {
        const Attendance attendance(*timeline);
        return static_cast<bool>(Issuer(*timeline, deadline));
    });
}

void Worker::flush_output(Time deadline) {
    if (!kernels_may_print || !is_prepared_) return;
    const auto flush = [this] {
        std::ignore = with_context([this](const Driver& driver) {
            if (driver.stream_query(probe_.get()) == CUDA_SUCCESS) driver.stream_synchronize(probe_.get());
            return Status{};
        });
    };
    if (deadline == never) return flush();
    static auto* const helper = new JobThread("sluice-output");
    const auto flushed = std::make_shared<Latch>();
    helper->post([flush, flushed, held = shared_from_this()] { flush(), flushed->set(); });
    flushed->wait(std::max(deadline, Clock::now() + output_time));
}

Status Worker::health() {
    CUresult result = CUDA_SUCCESS;
    if (!ended_.is_set() && is_prepared_) {
        unless_stopped([&] {
            const ContextScope scope(context_);
            result = scope.is_stale() ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                                      : context_.driver->stream_query(probe_.get());
        });
    }
    if (is_fatal(result)) request_end({}, result, Clock::now() + answer_time);
    const std::lock_guard lock(mutex_);
    return ending_.ok() && is_fatal(result) ? context_.driver->check(result, "the device is lost") : ending_;
}

void Worker::request_end(Status reason, CUresult fault, Time deadline) {
    {
        const std::lock_guard lock(mutex_);
        if (!reason.ok()) requested_end_ = std::move(reason);
        if (fault != CUDA_SUCCESS) reported_fault_ = fault;
    }
    doorbell.ring();
    ended_.wait(deadline);
}

bool Worker::halt(const Status& reason, Time deadline) {
    const std::lock_guard only_one(stop_mutex_);
    if (!resources_) return true;
    request_end(reason, CUDA_SUCCESS, deadline);
    // A worker that is held up in the driver would finish its round when it comes back.
    for (const auto& timeline : open_timelines()) timeline->abandon(reason);
    const auto is_lent_elsewhere = [](const auto& timeline) {
        const std::thread::id user = timeline->right.lent_to;
        return user != std::thread::id() && user != std::this_thread::get_id();
    };
    return wait_for_issuers(deadline) && resources_->graphs.wait_for_helper(deadline) &&
           std::ranges::none_of(open_timelines(), is_lent_elsewhere);
}

Status Worker::read_pinned(void* destination, const void* source, std::size_t size) {
    const std::shared_lock staying(stopping_mutex_);
    if (is_stopping_ || context_.driver->is_stale()) return stopped();
    if (size > 0) std::memcpy(destination, source, size);
    return {};
}

Status Worker::wind_down(Time deadline) {
    {
        const std::lock_guard lock(mutex_);
        is_abandoned_ = true;
    }
    for (const auto& timeline : open_timelines()) timeline->abandon(stopped());
    // Nothing more will be heard of what was on the GPU, or of a stream that is lent.
    if (context_.driver->is_stale()) request_end(stopped(), CUDA_SUCCESS, deadline);
    // An ended timeline wakes no waiter again, so this polls.
    for (const auto& timeline : open_timelines()) {
        for (Backoff backoff; timeline->retired() < timeline->last_submitted(); backoff.pause()) {
            if (has_passed(deadline))
                return failure(Code::timeout, "stream ", timeline->id, " is still on the GPU");
        }
    }
    return {};
}

Status Worker::stop(Time deadline) {
    const std::lock_guard only_one(stop_mutex_);
    if (!resources_) return {};
    SLUICE_TRY(wind_down(deadline));
    request_end(stopped(), CUDA_SUCCESS, never);
    {
        const std::lock_guard lock(stopping_mutex_);
        is_stopping_ = true;
    }
    doorbell.ring();
    thread_.join();
    loop_.reset();
    resources_->graphs.wait_for_helper(never);
    releaser().flush(deadline);
    {
        const ContextScope scope(context_, ContextScope::persistently);
        std::vector<std::shared_ptr<Timeline>> all = open_timelines();
        std::ranges::move(std::exchange(forgotten_, {}), std::back_inserter(all));
        for (const auto& timeline : all) {
            const Issuer issuer(*timeline, never);
            resources_->graphs.drop(issuer.state().graphs);
            issuer.state().spare_event.reset();
            issuer.state().owned_stream = {};
        }
        resources_.reset();
        run_copier.drop();
        copy_kernels.unload();
        timestamps.drop();
        events.drop(*context_.driver);
        probe_ = {};
        staging.unpin();
        completion_counters.unpin();
    }
    primary_.release();
    const std::lock_guard lock(mutex_);
    for (const auto& [key, timeline] : open_) closed_counts_.absorb(timeline->counters);
    open_.clear();
    return {};
}

}  // namespace sluice
