#pragma once

#include <cstdint>

#include "workers/base/status.hpp"

namespace sluice::platform {

/// Owns a descriptor that event loops see as readable while it is raised. It starts out lowered.
/// On Windows it is the handle of an event.
class Pollable {
public:
    Pollable() = default;
    Pollable(const Pollable&) = delete;
    Pollable& operator=(const Pollable&) = delete;
    ~Pollable() { close(); }

    Status open();
    void close();

    /// Neither waits.
    void raise() const;
    void lower() const;

    [[nodiscard]] std::int64_t descriptor() const { return descriptor_; }

private:
    int descriptor_ = -1;
};

}  // namespace sluice::platform
