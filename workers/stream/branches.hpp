#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "workers/base/status.hpp"

namespace sluice {

class Timeline;

/// The hidden timelines on which one stream's independent launches run side by side. They are opened on first
/// use, and closed with the stream. Any thread may use it.
class Branches {
public:
    /// One for each hardware queue.
    static constexpr std::size_t count = 8;
    /// Launches given to a branch at a time: two full graphs.
    static constexpr std::uint64_t hand = 128;

    /// Calls the driver, so not on the worker.
    Status open(const Timeline& trunk);
    void close();

    /// Empty until open() has succeeded.
    [[nodiscard]] std::span<const std::shared_ptr<Timeline>> opened() const {
        return std::span(timelines_).first(is_open_ ? count : 0);
    }

private:
    std::mutex mutex_;
    std::array<std::shared_ptr<Timeline>, count> timelines_;
    std::atomic<bool> is_open_ = false;
    bool is_closed_ = false;
};

}  // namespace sluice
