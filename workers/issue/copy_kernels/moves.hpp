// The arguments of the mover's kernels.
#pragma once

#include <cstdint>

namespace sluice {

struct Move {
    std::uint64_t destination;
    std::uint64_t source;
    std::uint64_t size;
};

struct Moves {
    static constexpr unsigned most = 128;
    Move each[most];  // NOLINT(modernize-avoid-c-arrays): device code cannot index a std::array
};

}  // namespace sluice
