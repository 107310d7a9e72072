#pragma once

// Fails libsluice's own requests for heap, pages and threads, on whatever thread. The driver's and the test's
// are left alone. It works under sanitizers too.

#include <cstddef>
#include <cstdint>

namespace sluice::test {

class Shortage {
public:
    static constexpr std::uint64_t for_good = UINT64_MAX / 2;

    // Of the next requests for at least `least_bytes`, the `nth` fails, and the `times - 1` after it.
    explicit Shortage(std::uint64_t nth, std::uint64_t times = 1, std::size_t least_bytes = 0);
    ~Shortage();
    Shortage(const Shortage&) = delete;
    Shortage& operator=(const Shortage&) = delete;

    // Of that size, so far.
    [[nodiscard]] static std::uint64_t requests();
};

}  // namespace sluice::test
