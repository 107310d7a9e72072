#include "monitor.hpp"

#include <atomic>
#include <condition_variable>
#include <vector>

namespace sluice::host {
namespace {

struct Waiter {
    const std::function<bool()>& ready;
    std::condition_variable woken;
};

struct Monitor {
    std::mutex mutex;
    std::vector<Waiter*> waiters;
};

std::atomic<bool> initialized = false;
thread_local bool entries_forbidden = false;

}  // namespace

Lock::Lock() : lock_(immortal<Monitor>().mutex) {}

void Lock::sleep_until(const std::function<bool()>& ready) {
    auto& waiters = immortal<Monitor>().waiters;
    Waiter waiter{ready, {}};
    waiters.push_back(&waiter);
    waiter.woken.wait(lock_, std::cref(ready));
    std::erase(waiters, &waiter);
}

// Testing each condition here spares a waiter a context switch for every operation that does not concern it.
void wake_waiters() {
    for (Waiter* waiter : immortal<Monitor>().waiters)
        if (waiter->ready()) waiter->woken.notify_one();
}

void initialize() { initialized = true; }

CUresult run_entry(const std::function<CUresult(Lock&)>& body) noexcept {
    if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
    if (entries_forbidden) return CUDA_ERROR_NOT_PERMITTED;
    try {
        Lock lock;
        return body(lock);
    } catch (const Error& error) {
        return error.result;
    } catch (const std::exception&) {
        // The standard library throws here only for want of memory or of threads.
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
}

void forbid_entries_on_this_thread() { entries_forbidden = true; }

}  // namespace sluice::host
