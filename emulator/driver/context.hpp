#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "cuda_api.hpp"
#include "limits.hpp"
#include "monitor.hpp"

namespace sluice::host {

struct Stream;

// Only the accounting is shared: streams on one queue fill it together, but still run independently.
struct HardwareQueue {
    std::size_t streams = 0;
    std::size_t used = 0;
};

// A device's primary context, the only kind there is.
struct Context {
    [[nodiscard]] CUdevice device() const;
    CUcontext handle() { return reinterpret_cast<CUcontext>(this); }

    // A fault is reported only once all work has stopped, so whoever hears of it may free what that work
    // used.
    [[nodiscard]] bool lost() const { return faulted && executing == 0; }
    void require_usable() const;

    // Waits until the device is idle, and keeps other threads from submitting meanwhile.
    void quiesce(Lock& lock);

    void retain(Lock& lock);
    void release(Lock& lock);
    void reset(Lock& lock);

    int references = 0;         // a reset leaves them
    unsigned long long id = 0;  // another for each life
    bool active = false;
    bool resetting = false;
    unsigned flags = 0;
    std::map<CUlimit, std::size_t> limit_values;
    std::size_t memory_used = 0;
    std::set<const Context*> accessible_peers;

    std::shared_ptr<Stream> legacy_stream;
    std::vector<std::shared_ptr<Stream>> busy_streams;  // destroyed ones too, until they finish
    std::array<HardwareQueue, limits::hardware_queues> queues;
    std::size_t unfinished = 0;  // operations, with those that are waiting for room
    std::size_t executing = 0;
    std::size_t quiescing = 0;
    std::size_t reading = 0;  // threads in a copy that blocks, which keep others from creating a stream
    std::atomic<bool> faulted = false;  // spinning kernels read it without the lock
    // Which fault it is. The kernel sets it, without the lock, before it ends.
    mutable std::atomic<bool> has_failed_assertion = false;
    mutable std::atomic<bool> is_full = false;  // see limits::threads_of_full_device
};

Context& context_of(CUdevice device);
Context& context_of(CUcontext handle);

// The calling thread's stack of contexts.
void push_context(Context& context);
Context* pop_context();
Context* top_context();

// The top of the stack, which must be usable.
Context& current_context();

// The same, once no other thread is quiescing it. What the caller then validates is still there when it
// submits.
Context& current_context_for_work(Lock& lock);

}  // namespace sluice::host
