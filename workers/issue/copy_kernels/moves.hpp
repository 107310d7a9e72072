// The arguments of the copy kernels.
#pragma once

#include <cstdint>

namespace sluice {

struct Move {
    std::uint64_t destination;
    std::uint64_t source;
    std::uint64_t size;
};

/// A move whose bytes lie in rows.
struct Rows {
    Move move;
    std::uint32_t width;
    std::uint32_t destination_pitch;
    std::uint32_t source_pitch;
    std::uint32_t unused;
};

struct Moves {
    static constexpr unsigned most = 128;
    Move each[most];  // NOLINT(modernize-avoid-c-arrays): device code cannot index a std::array
};

/// Where the host offers moves to a kernel, and that answers. Offers are numbered in steps of `stages`.
struct Offer {
    enum Stage : std::uint32_t { waiting, running, copied, too_late, stages };
    /// A block that needs no more than any other finds room wherever another would, so it keeps none out.
    static constexpr unsigned threads = 32;

    /// The number of the offer that stands.
    alignas(128) std::uint32_t open;
    /// The latest offer's number, plus its stage.
    alignas(128) std::uint32_t report;
};

struct OfferedMoves {
    Moves moves;
    std::uint64_t offer;
    std::uint32_t number;
    std::uint32_t count;
};

/// Bytes that travel in a launch's arguments.
template <unsigned Most>
struct Written {
    static constexpr unsigned most = Most;
    std::uint64_t destination;
    std::uint64_t size;
    unsigned char bytes[Most];  // NOLINT(modernize-avoid-c-arrays)
};
/// It fits in a queued command.
using FewWritten = Written<48>;
using ManyWritten = Written<1008>;

struct Repeat {
    std::uint64_t destination;
    std::uint32_t count;
    std::uint32_t word;
};

/// Where a few bytes are delivered to the host. Each of the kernel's threads then sets its word.
struct Delivery {
    static constexpr unsigned threads = 32;
    static constexpr unsigned most = 1024;
    std::uint32_t has_arrived[threads];  // NOLINT(modernize-avoid-c-arrays)
    unsigned char bytes[most];           // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace sluice
