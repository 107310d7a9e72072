#include "workers/issue/releaser.hpp"

#include "workers/base/hooks.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice {
namespace {

/// A closed client leaves a few, and a module can hold megabytes. Relief that fails has held every stream up
/// for nothing, so each time the pile may grow to twice the size.
constexpr std::size_t most_piled_up = 64;
constexpr std::chrono::seconds relief_time{1};

}  // namespace

void Releaser::add(Release release) {
    std::unique_lock lock(mutex_);
    if (successor_) return lock.unlock(), run_late(std::move(release));
    pending_.push_back(std::move(release));
    ++added_;
    start_if_idle();
}

bool Releaser::flush(Time deadline) {
    std::unique_lock lock(mutex_);
    const auto done = [this, target = added_] { return done_ >= target || disabled_; };
    const bool is_retired = successor_ != nullptr;
    lock.unlock();
    if (const auto next = is_retired ? successor_() : nullptr) return next->flush(deadline);
    ++awaited_;
    // All who wait keep the same time, or their spells could add up to no pause at all.
    for (constexpr Duration period = holding_spell + free_spell; !done() && !has_passed(deadline);) {
        const Time now = Clock::now();
        if (Time began = spells_began_; now >= began + period)
            spells_began_.compare_exchange_strong(began, now);
        const Time began = spells_began_;
        const int holds = now < began + holding_spell ? 1 : 0;
        urgent_ += holds;
        finished_.wait(done, std::min(deadline, began + (holds != 0 ? holding_spell : period)));
        urgent_ -= holds;
    }
    --awaited_;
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

void Releaser::retire(std::function<std::shared_ptr<Releaser>()> successor) {
    disable(never);
    std::unique_lock lock(mutex_);
    successor_ = std::move(successor);
    std::vector<Release> left = std::exchange(pending_, {});
    lock.unlock();
    for (Release& release : left) run_late(std::move(release));
}

void Releaser::run_late(Release release) {
    if (context_.driver->has_been_reset()) return;
    if (const auto next = successor_()) return next->add(std::move(release));
    Driver live = *context_.driver;
    live.life = nullptr;
    const ContextScope scope({&live, context_.ordinal, context_.handle});
    if (scope.is_entered()) release(live);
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
    spells_began_ = Time();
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
