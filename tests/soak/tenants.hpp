#pragma once

// The two kinds of thread in a soak. Each checks every result, throws if one is wrong or late, and otherwise
// goes on until the soak is over.

#include <sluice/sluice.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace sluice::test {

// A stream that finishes nothing for this long has starved, however busy the machine is.
inline constexpr std::chrono::seconds starvation{60};

// Shared by all the threads.
struct Soak {
    std::atomic<bool> is_over = false;
    std::atomic<std::uint64_t> commands = 0;
    std::atomic<std::uint64_t> clients = 0;
    std::atomic<std::uint64_t> closed_streams = 0;
};

// The longest that one thread's streams went without a result.
class Pulse {
public:
    void beat();
    [[nodiscard]] std::chrono::duration<double> longest_gap() const { return longest_gap_; }

private:
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
    std::chrono::steady_clock::duration longest_gap_{};
};

// Keeps one stream of a long-lived client from ever running dry.
void flood(Soak& soak, Pulse& pulse, const Device& device, std::uint64_t seed);

// Opens, uses and closes one client after another.
void come_and_go(Soak& soak, Pulse& pulse, int devices, std::uint64_t seed);

}  // namespace sluice::test
