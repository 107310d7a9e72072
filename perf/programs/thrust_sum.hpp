#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::perf {

/// Makes a Thrust vector, fills it with `value`, scans it and returns the sum of that.
std::uint32_t sum_of_scan(std::size_t count, std::uint32_t value);

}  // namespace sluice::perf
