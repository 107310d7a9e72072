#pragma once

#include <optional>

#include "ir/copy_run.hpp"
#include "workers/base/platform/clock.hpp"
#include "workers/base/platform/pages.hpp"
#include "workers/base/threading/hint.hpp"
#include "workers/issue/copy_kernels/copy_kernels.hpp"

namespace sluice {

/// Makes a run of small copies with one kernel, which is several times as fast as a copy engine. Any thread
/// may use it.
///
/// A kernel needs room on the GPU, and the kernel that has taken all of it may be waiting for these copies.
/// So this one runs on a stream of its own, where nothing waits for it, and is only an offer: it
/// copies only if it starts before the offer is withdrawn.
class RunCopier {
public:
    explicit RunCopier(const CopyKernels& kernels) : kernels_(kernels) {}

    /// Both need the context current, and can wait for the GPU. If preparing fails, it is never available.
    void prepare(const Driver& driver);
    void drop();

    /// False for a while after the GPU has had no room.
    [[nodiscard]] bool is_available() const { return is_prepared_ && has_passed(resting_until_); }

    /// False if it has copied nothing, and never will. Whatever the run follows must have ended. It waits for
    /// some microseconds, and then only for a kernel that is running.
    bool try_to_copy(const Driver& driver, ir::CopyRun& run);

private:
    [[nodiscard]] Offer& offer() const { return *reinterpret_cast<Offer*>(memory_->data()); }
    /// Of the latest offer.
    [[nodiscard]] Offer::Stage stage() const;
    Offer::Stage make_offer(const Driver& driver, ir::CopyRun& run);

    const CopyKernels& kernels_;
    std::atomic<bool> is_prepared_ = false;
    Hint<Time> resting_until_;

    /// Guards the rest.
    std::mutex mutex_;
    bool has_tried_ = false;
    std::optional<platform::Pages> memory_;
    Pinning pinning_;
    OwnedStream stream_;
    std::uint32_t number_ = 0;
};

}  // namespace sluice
