#pragma once

#include <atomic>
#include <cstdint>

#include "workers/base/platform/process.hpp"
#include "workers/base/threading/spin.hpp"

namespace sluice {

/// How many entries a hardware queue takes before a launch blocks: about 1,020, unless
/// CUDA_SCALE_LAUNCH_QUEUES makes that fewer.
inline std::uint32_t hardware_queue_entries() {
    constexpr std::uint32_t usual = 1024;
    const std::string scale = platform::variable("CUDA_SCALE_LAUNCH_QUEUES");
    // Whatever the driver makes of a value that is not one of its own, the smallest size is safe.
    if (scale.empty() || scale == "1x" || scale == "2x" || scale == "4x") return usual;
    return scale == "0.5x" ? usual / 2 : usual / 4;
}

/// Counts what Sluice's own streams have in flight on one GPU, so that an issuer parks a stream before a
/// launch could block. Streams share 8 hardware queues, and there is no telling which share one, so the whole
/// GPU stays well under the size of one. Any thread may use it.
class alignas(cache_line) QueueCredits {
public:
    /// Whether a stream that has this much in flight may make one more call.
    [[nodiscard]] bool allows(std::uint32_t own) const {
        return own == 0 ? in_flight_ < with_reserve_ : own < per_stream_ && in_flight_ < per_device_;
    }

    [[nodiscard]] bool has_plenty() const { return in_flight_ < per_device_ * 3 / 4; }

    /// A stream that waits on the GPU holds up all that share its hardware queue, so only a few may.
    [[nodiscard]] bool try_begin_wait() {
        if (++waits_ <= most_waits) return true;
        end_wait();
        return false;
    }
    void end_wait() { --waits_; }
    void charge(std::uint32_t cost) { in_flight_ += cost; }
    void refund(std::uint32_t cost) { in_flight_ -= cost; }

    [[nodiscard]] std::uint32_t in_flight() const { return in_flight_; }

private:
    static constexpr std::uint32_t most_waits = 3;
    /// Several batches ahead, which keeps a stream fed while the worker sleeps or serves others.
    const std::uint32_t per_stream_ = hardware_queue_entries() * 3 / 32;
    const std::uint32_t per_device_ = hardware_queue_entries() * 14 / 32;
    /// The rest is for streams with nothing in flight, a call at a time, so that held streams starve no
    /// other.
    const std::uint32_t with_reserve_ = hardware_queue_entries() * 45 / 64;

    std::atomic<std::uint32_t> in_flight_ = 0;
    std::atomic<std::uint32_t> waits_ = 0;
};

}  // namespace sluice
