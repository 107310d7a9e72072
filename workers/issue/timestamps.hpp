#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "workers/base/platform/clock.hpp"
#include "workers/driver/owned.hpp"

namespace sluice {

/// The events of a worker's latest timed marks. Any thread may use it, with the context current.
class Timestamps {
public:
    static constexpr std::size_t history = 4096;

    /// A timeline's id, and a command's number.
    using Key = std::pair<std::uint64_t, std::uint64_t>;

    CUresult record(const Driver& driver, CUstream stream, Key key);
    /// Both marks must have completed.
    Expected<Duration> between(const Driver& driver, Key from, Key to);
    void drop();

private:
    Expected<CUevent> find(Key key) const;

    std::mutex mutex_;
    std::map<Key, OwnedEvent> events_;
    std::deque<Key> by_age_;
    bool has_forgotten_ = false;
};

}  // namespace sluice
