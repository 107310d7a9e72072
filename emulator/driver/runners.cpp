#include "runners.hpp"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <thread>

namespace sluice::host {
namespace {

// Enough for a stream on each hardware queue to come and go without a thread being started.
constexpr std::size_t kept_runners = limits::hardware_queues;

// The others stay this long: with 1,000 streams in use, a new thread for every launch doubled its cost.
constexpr auto linger = std::chrono::milliseconds(50);

struct Runners {
    std::deque<std::shared_ptr<Stream>> unclaimed;
    std::size_t spare = 0;  // never fewer than the unclaimed streams
    std::condition_variable woken;
};

void execute(Lock& lock, Context& context, const Operation& operation) {
    lock.wait([&] { return context.faulted || (!is_held_back(operation) && reached(operation.after)); });
    if (context.faulted || !operation.action) return;
    if (operation.on_device) ++context.executing;
    if (!lock.outside(operation.action)) context.faulted = true;
    if (operation.on_device) --context.executing;
}

void run_until_idle(Lock& lock, const std::shared_ptr<Stream>& stream) {
    Context& context = *stream->context;
    while (!stream->waiting.empty()) {
        const Operation operation = std::move(stream->waiting.front());
        stream->waiting.pop_front();
        execute(lock, context, operation);
        ++stream->completed;
        stream->queue.used -= operation.cost;
        --context.unfinished;
        wake_waiters();
    }
    std::erase(context.busy_streams, stream);
}

// False if this runner is no longer needed.
bool wait_for_stream(Lock& lock, Runners& runners) {
    const auto has_work = [&] { return !runners.unclaimed.empty(); };
    if (runners.spare > kept_runners && runners.woken.wait_for(lock.native(), linger, has_work)) return true;
    if (runners.spare > kept_runners) return false;
    runners.woken.wait(lock.native(), has_work);
    return true;
}

void run_streams() {
#ifndef _WIN32  // where this raises an exception for a debugger to see
    pthread_setname_np(pthread_self(), "host-device");
#endif
    forbid_entries_on_this_thread();
    Lock lock;
    auto& runners = immortal<Runners>();
    while (wait_for_stream(lock, runners)) {
        const auto stream = std::move(runners.unclaimed.front());
        runners.unclaimed.pop_front();
        --runners.spare;
        run_until_idle(lock, stream);
        ++runners.spare;
    }
    --runners.spare;
}

}  // namespace

void start_running(const std::shared_ptr<Stream>& stream) {
    auto& runners = immortal<Runners>();
    if (runners.spare == runners.unclaimed.size()) {
        std::thread(run_streams).detach();
        ++runners.spare;
    }
    stream->context->busy_streams.push_back(stream);
    runners.unclaimed.push_back(stream);
    runners.woken.notify_one();
}

}  // namespace sluice::host
