// Copies whose sides are given as arguments, each either a range of a buffer or any host memory.
#pragma once

#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"

namespace sluice::runtime {

/// The rows of a pitched copy, not yet checked. A pitch or a count of rows that is 0 leaves no gap.
struct Rows {
    struct Side {
        std::uint64_t pitch = 0;
        std::uint64_t rows = 0;
    };

    std::uint64_t width = 0;
    std::uint64_t height = 0;
    std::uint64_t depth = 0;
    Side destination;
    Side source;
};

/// A copy in any direction, with its size known and its strides checked against its operands.
struct Route {
    enum class Way { between_buffers, upload, download };

    Way way = Way::between_buffers;
    std::uint64_t size = 0;
    Place destination;
    Place source;
    /// The side that is no buffer, if there is one.
    ir::Region host;
};

/// Without `rows`, it copies all of the source.
Expected<Route> route_of(const Argument& destination, const Argument& source,
                         const std::optional<Rows>& rows);

Expected<Counted> counted_of(const Argument& destination, const Argument& source, const Argument& counter,
                             std::uint64_t item_size, std::uint64_t* items);

}  // namespace sluice::runtime
