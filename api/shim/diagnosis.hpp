// From where a program's time went to a sentence on what limits it. Pure functions.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::shim {

/// What a call's time is spent on. Only calls with a role are timed.
enum class Role : std::uint8_t { none, launch, wait, copy, allocation };

/// `name` has no version or per-thread suffix.
Role role_of(std::string_view name);

using Seconds = std::chrono::duration<double>;

/// From the end of a program's first launch or copy to the end of its last timed call. Times are summed over
/// threads, except for `elapsed`.
struct Profile {
    struct Calls {
        std::string name;
        std::uint64_t count = 0;
        Seconds time{};
        std::uint64_t pageable_bytes = 0;
    };

    Seconds elapsed{};
    std::uint64_t launches = 0;
    std::uint64_t batched = 0;
    /// In drains, and waiting for room in the queue.
    Seconds waiting_for_worker{};
    double mean_batch = 0;
    Seconds mean_delay{};
    std::vector<Calls> calls;
    /// The share of samples at which a stream had work in the driver.
    double gpu_busy = 0;
};

std::string diagnose(const Profile& profile);

}  // namespace sluice::shim
