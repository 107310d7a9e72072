#include "workers/issue/releaser.hpp"

#include "workers/base/hooks.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice {
namespace {

/// Work on the GPU may be waiting for work that is being held up, so holding alternates with letting go. Each
/// spell of holding is twice the last, until one outlasts what a busy stream keeps in flight.
constexpr std::chrono::milliseconds first_holding_spell{100};

/// A closed client leaves a few, and a module can hold megabytes. Relief that fails has held every stream up
/// for nothing, so each time the pile may grow to twice the size.
constexpr std::size_t most_piled_up = 64;
constexpr std::chrono::seconds relief_time{1};

}  // namespace

void Releaser::add(Release release) {
    const std::lock_guard lock(mutex_);
    if (discards_) return;
    pending_.push_back(std::move(release));
    ++added_;
    start_if_idle();
}

bool Releaser::flush(Time deadline) {
    std::unique_lock lock(mutex_);
    const auto done = [this, target = added_] { return done_ >= target || disabled_; };
    lock.unlock();
    for (Duration holding_spell = first_holding_spell; !done() && !has_passed(deadline); holding_spell *= 2) {
        ++urgent_;
        finished_.wait(done, std::min(deadline, Clock::now() + holding_spell));
        --urgent_;
        finished_.wait(done, std::min(deadline, Clock::now() + holding_spell));
    }
    return done();
}

void Releaser::relieve() {
    {
        const std::lock_guard lock(mutex_);
        if (pending_.size() >> reliefs_ < most_piled_up) return;
        ++reliefs_;
    }
    flush(Clock::now() + relief_time);
}

void Releaser::disable(Time deadline) {
    {
        const std::lock_guard lock(mutex_);
        disabled_ = true;
    }
    finished_.notify();
    finished_.wait([this] { return !running_; }, deadline);
}

void Releaser::discard() {
    disable(never);
    // Destroyed outside the lock, because what they hold may add more.
    std::vector<Release> unrun;
    const std::lock_guard lock(mutex_);
    discards_ = true;
    unrun.swap(pending_);
}

bool Releaser::try_enter() {
    const std::lock_guard lock(mutex_);
    if (running_ || is_urgent()) return false;
    ++entered_;
    return true;
}

void Releaser::enter() {
    const std::lock_guard lock(mutex_);
    ++entered_;
}

void Releaser::leave() {
    hook::point("release.leave");
    const std::lock_guard lock(mutex_);
    --entered_;
    start_if_idle();
}

void Releaser::start_if_idle() {
    if (running_ || disabled_ || entered_ > 0 || pending_.empty()) return;
    thread_.post([this] { run(); });
    running_ = true;
}

void Releaser::run() {
    hook::point("release.begin");
    std::unique_lock lock(mutex_);
    std::vector<Release> releases = std::exchange(pending_, {});
    const std::uint64_t through = added_;
    reliefs_ = 0;
    lock.unlock();
    {
        const trace::Span span("real frees, with the device idle");
        const ContextScope scope(context_, ContextScope::persistently);
        for (const Release& release : releases) {
            if (!context_.driver->is_stale()) release(*context_.driver);
        }
        releases.clear();
    }
    hook::point("release.end");
    lock.lock();
    done_ = through;
    running_ = false;
    start_if_idle();
    finished_.notify();
}

}  // namespace sluice
