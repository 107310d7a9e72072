#include "workers/base/threading/copy_thread.hpp"

#include "workers/base/threading/wake_mode.hpp"

namespace sluice {

CopyThread::CopyThread() : thread_(platform::start_thread("sluice-copy", [this] { run(); })) {}

CopyThread::~CopyThread() {
    is_stopping_ = true;
    called_.notify();
    thread_.join();
}

void CopyThread::share(const Load& load) {
    if (is_hired_.exchange(true)) {
        for (std::uint32_t index = 0; index < load.count; ++index) load.carry(load.context, index);
        return;
    }
    load_ = load;
    carried_ = 0;
    unclaimed_ = load.count;
    called_.notify();
    carry_unclaimed();
    for (Backoff backoff; carried_ != load.count;) backoff.pause();
    is_hired_ = false;
}

void CopyThread::carry_unclaimed() {
    for (std::uint32_t left = unclaimed_; left > 0;) {
        if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
        load_.carry(load_.context, load_.count - left);
        ++carried_;
        left = unclaimed_;
    }
}

void CopyThread::run() {
    const auto is_called = [this] { return unclaimed_ > 0 || is_stopping_; };
    while (!is_stopping_) {
        if (!spin_until(is_called, spin_times().worker)) called_.wait(is_called, never);
        carry_unclaimed();
    }
}

}  // namespace sluice
