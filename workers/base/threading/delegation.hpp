#pragma once

#include <functional>

#include "workers/base/threading/hint.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// Lets a thread whose caches are cold have a short job run by a worker that is spinning, and whose are warm.
class alignas(cache_line) Delegation {
public:
    /// Returns when the job has run. False if it has not, and never will. It must neither wait nor throw.
    bool try_to_run(const std::function<void()>& job) {
        Request request{job};
        Request* expected = nullptr;
        if (!request_.compare_exchange_strong(expected, &request)) return false;
        if (spin_until([&] { return request.is_done.load(); }, time_to_answer)) return true;
        expected = &request;
        if (request_.compare_exchange_strong(expected, nullptr)) return false;
        for (Backoff backoff; !request.is_done;) backoff.pause();
        return true;
    }

    /// Worker only.
    void serve() {
        Request* const request = request_ != nullptr ? request_.exchange(nullptr) : nullptr;
        if (request == nullptr) return;
        request->job();
        request->is_done = true;
    }

    /// Set while the worker is serving, and has been idle for so long that its callers have probably slept.
    Hint<bool> is_open;

private:
    /// Several rounds of an idle worker's loop.
    static constexpr std::chrono::microseconds time_to_answer{3};

    struct Request {
        const std::function<void()>& job;
        std::atomic<bool> is_done = false;
    };

    std::atomic<Request*> request_ = nullptr;
};

}  // namespace sluice
