#pragma once

#include "workers/driver/owned.hpp"

namespace sluice {

/// Names a context. It owns nothing.
struct Context {
    const Driver* driver = nullptr;
    int ordinal = 0;
    CUcontext handle = nullptr;
};

/// Keeps the primary context alive, or names one that its owner does. It never resets either, or changes its
/// flags.
class PrimaryHold {
public:
    PrimaryHold() = default;
    PrimaryHold(const PrimaryHold&) = delete;
    PrimaryHold& operator=(const PrimaryHold&) = delete;
    ~PrimaryHold() { release(); }

    /// The context's driver is a table of this object's own, which knows the context's life.
    Expected<Context> retain(const Driver& driver, int ordinal, CUcontext other = nullptr);
    /// A hold outlasts a reset, so it is released after one too.
    void release();

private:
    ContextLife life_;
    Driver driver_;
    CUdevice device_ = 0;
    bool is_held_ = false;
};

/// Makes the context current on this thread, exempt from other code's graph capture, and then restores both.
class ContextScope {
public:
    /// For Sluice's own threads and for cleaning up, where there is no caller to try again.
    static constexpr int persistently = 3;

    explicit ContextScope(const Context& context, int attempts = 1);
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope();

    /// Nothing will be restored.
    void abandon() {
        pushed_ = CUDA_ERROR_INVALID_CONTEXT;
        relaxed_ = false;
    }

    /// If this is a failure, the thread's own context is still current, and no call may be made.
    Status status() const {
        return is_stale_ ? driver_.life->ending() : driver_.check(pushed_, "entering the device's context");
    }
    [[nodiscard]] bool is_entered() const { return pushed_ == CUDA_SUCCESS; }
    /// Whether the failure is that the context has been reset.
    [[nodiscard]] bool is_stale() const { return is_stale_; }

private:
    [[nodiscard]] bool is_current() const;

    const Driver& driver_;
    CUcontext handle_;
    const bool is_stale_;
    /// Then nothing is pushed, which would cost a microsecond among busy threads.
    const bool was_current_;
    CUresult pushed_ = CUDA_SUCCESS;
    CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed_;
};

using Pinning = Owned<void*, &Driver::host_unregister>;

/// Pins host memory for every device, and gives the address that they know it by. The context must be
/// current.
Status pin(const Driver& driver, void* memory, std::size_t size, Pinning& pinning, CUdeviceptr& address);

}  // namespace sluice
