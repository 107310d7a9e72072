#pragma once

#include <utility>

#include "workers/driver/driver.hpp"

namespace sluice {

/// Owns a driver resource. Destroy it with its context current. After a reset of that it is only forgotten.
template <class Handle, auto Destroy>
class Owned {
public:
    Owned() = default;
    Owned(const Driver& driver, Handle handle) : driver_(&driver), handle_(handle) {}
    Owned(Owned&& other) noexcept : driver_(other.driver_), handle_(std::exchange(other.handle_, {})) {}
    Owned& operator=(Owned&& other) noexcept {
        std::swap(driver_, other.driver_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Owned() { destroy(); }

    CUresult destroy() {
        const Handle handle = std::exchange(handle_, {});
        return handle != Handle{} && !driver_->is_stale() ? (driver_->*Destroy)(handle) : CUDA_SUCCESS;
    }

    /// Gives up ownership.
    Handle release() { return std::exchange(handle_, {}); }
    [[nodiscard]] Handle get() const { return handle_; }
    explicit operator bool() const { return handle_ != Handle{}; }

private:
    const Driver* driver_ = nullptr;
    Handle handle_{};
};

using OwnedStream = Owned<CUstream, &Driver::stream_destroy>;
using OwnedEvent = Owned<CUevent, &Driver::event_destroy>;
using OwnedGraph = Owned<CUgraph, &Driver::graph_destroy>;
using OwnedGraphExec = Owned<CUgraphExec, &Driver::graph_exec_destroy>;

}  // namespace sluice
