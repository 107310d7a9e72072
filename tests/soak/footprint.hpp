#pragma once

#include <chrono>
#include <cstddef>

namespace sluice::test {

// The process's memory, in bytes.
struct Footprint {
    std::size_t resident = 0;
    std::size_t heap = 0;
};

// The medians of samples over that time, because what is in flight comes and goes.
[[nodiscard]] Footprint typical_footprint(std::chrono::milliseconds time);

// Also holds for threads that start later.
void confine_to_cores(int count);

}  // namespace sluice::test
