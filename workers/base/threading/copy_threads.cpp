#include "workers/base/threading/copy_threads.hpp"

#include <system_error>

#include "workers/base/threading/wake_mode.hpp"

namespace sluice {

CopyThreads::CopyThreads(std::uint32_t count) {
    for (std::uint32_t index = 0; index != count; ++index) {
        Helper& helper = helpers_.emplace_back();
        try {
            helper.thread = platform::start_thread("sluice-copy", [this, &helper] { run(helper.called); });
        } catch (const std::system_error&) {
            helpers_.pop_back();
            return;
        }
    }
}

CopyThreads::~CopyThreads() {
    is_stopping_ = true;
    for (Helper& helper : helpers_) {
        helper.called.notify();
        helper.thread.join();
    }
}

void CopyThreads::share(const Load& load) {
    if (is_hired_.exchange(true)) {
        for (std::uint32_t index = 0; index < load.count; ++index) load.carry(load.context, index);
        return;
    }
    load_ = load;
    carried_ = 0;
    unclaimed_ = load.count;
    for (std::size_t index = 0; index < helpers_.size() && index + 1 < load.count; ++index)
        helpers_[index].called.notify();
    carry_unclaimed();
    for (Backoff backoff; carried_ != load.count;) backoff.pause();
    is_hired_ = false;
}

void CopyThreads::carry_unclaimed() {
    for (std::uint32_t left = unclaimed_; left > 0;) {
        if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
        load_.carry(load_.context, load_.count - left);
        ++carried_;
        left = unclaimed_;
    }
}

void CopyThreads::run(EventCount& called) {
    const auto is_called = [&] { return unclaimed_ > 0 || is_stopping_; };
    while (!is_stopping_) {
        if (!spin_until(is_called, spin_times().worker)) called.wait(is_called, never);
        carry_unclaimed();
    }
}

}  // namespace sluice
