#pragma once

#include <functional>
#include <mutex>
#include <type_traits>

#include "cuda_api.hpp"

namespace sluice::host {

// One lock guards all of the driver's state, and nothing slow happens under it. Unless its comment says
// otherwise, every type and function of the driver is for a thread that holds it.
class Lock {
public:
    Lock();

    // Gives up the lock until `ready`. Whoever changes what a waiter could be waiting for calls
    // wake_waiters().
    template <class Ready>
    void wait(const Ready& ready) {
        if (!ready()) sleep_until(std::cref(ready));
    }

    // Runs `work` without the lock.
    template <class Work>
    auto outside(const Work& work) {
        struct Relock {
            std::unique_lock<std::mutex>& lock;
            ~Relock() { lock.lock(); }
        };
        lock_.unlock();
        const Relock relock{lock_};
        return work();
    }

    std::unique_lock<std::mutex>& native() { return lock_; }

private:
    void sleep_until(const std::function<bool()>& ready);

    std::unique_lock<std::mutex> lock_;
};

void wake_waiters();

// The driver's state is never destroyed, because work may be running when the process exits.
template <class State>
State& immortal() {
    static auto* const state = new State();
    return *state;
}

// What cuInit does. Needs no lock.
void initialize();

// The frame of an entry point, which needs no lock: takes it, runs `body` and turns its failure into a
// result.
CUresult run_entry(const std::function<CUresult(Lock&)>& body) noexcept;

// `body` takes the Lock, and returns a CUresult or nothing.
template <class Body>
CUresult entry(const Body& body) noexcept {
    return run_entry([&](Lock& lock) {
        if constexpr (std::is_void_v<decltype(body(lock))>) {
            body(lock);
            return CUDA_SUCCESS;
        } else {
            return body(lock);
        }
    });
}

// For the driver's own threads: a host function must not call CUDA.
void forbid_entries_on_this_thread();

}  // namespace sluice::host
