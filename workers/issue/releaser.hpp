#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "workers/base/threading/job_thread.hpp"
#include "workers/driver/context.hpp"

namespace sluice {

/// Runs the driver calls that wait for the whole GPU and lock out launches meanwhile: real frees, unpinning
/// and unloading. They run on a helper thread, only while no worker of the context has work on the GPU, and
/// no worker issues until they are done; otherwise a spinning kernel could be cut off from the launch that
/// ends it. Any thread may use it.
class Releaser {
public:
    using Release = std::function<void(const Driver&)>;

    /// Work on the GPU may be waiting for work that is being held up, so holding alternates with letting go.
    static constexpr std::chrono::milliseconds holding_spell{100};
    static constexpr std::chrono::milliseconds free_spell{300};

    explicit Releaser(const Context& context) : context_(context) {}

    /// Runs at the next idle moment, with the context current; never, if that has been reset.
    void add(Release release);

    /// Waits for all that was added, holding up issuing for spells to bring an idle moment about.
    bool flush(Time deadline);

    /// The same for a second at most, and only if releases have piled up on a device that is never idle. For
    /// callers that are about to make something more to release, and that may wait for the GPU.
    void relieve();

    /// Waits for a release in progress, and runs no other from now on: the context is going away.
    void disable(Time deadline);
    /// Once the workers have stopped. From then on a release goes to the releaser that `successor` gives, or
    /// with none runs at once, unless the context has really been reset.
    void retire(std::function<std::shared_ptr<Releaser>()> successor);

    /// A stream enters before it issues, and leaves when it has nothing on the GPU.
    bool try_enter();
    /// For work that must be over before a release, on behalf of a stream that has entered or needs not.
    void enter();
    void leave();
    /// Whether streams that have entered should stop issuing, and leave when they can.
    [[nodiscard]] bool is_urgent() const { return urgent_ > 0; }
    /// Whether a thread is waiting for an idle moment, in either kind of spell.
    [[nodiscard]] bool is_awaited() const { return awaited_ > 0; }

private:
    void start_if_idle();
    void run();
    void run_late(Release release);

    Context context_;
    std::mutex mutex_;
    std::vector<Release> pending_;
    std::uint64_t added_ = 0;
    /// How often relief has been tried since releases last ran.
    unsigned reliefs_ = 0;
    int entered_ = 0;
    std::function<std::shared_ptr<Releaser>()> successor_;
    std::atomic<int> awaited_ = 0;
    std::atomic<Time> spells_began_{};
    std::atomic<bool> disabled_ = false;
    std::atomic<bool> running_ = false;
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<int> urgent_ = 0;
    EventCount finished_;
    JobThread thread_{"sluice-release"};
};

}  // namespace sluice
