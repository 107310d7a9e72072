// Turns the operands of copies and fills into commands: the part that a lone submit and a group share.
#pragma once

#include "runtime/submit/submit.hpp"

namespace sluice::runtime {

/// A place in a buffer, not yet checked.
struct Place {
    Handle buffer = 0;
    std::uint64_t offset = 0;
    ir::Strides strides{};
};

/// A command, and the host memory that it will write.
struct Transfer {
    Draft draft;
    std::array<ir::Region, 2> writes{};

    [[nodiscard]] std::span<const ir::Region> written() const {
        return std::span(writes).first(writes[1].size > 0 ? 2 : writes[0].size > 0 ? 1 : 0);
    }
};

struct Counted {
    void* destination = nullptr;
    Place source;
    std::uint64_t item_size = 0;
    std::uint64_t most_items = 0;
    Place counter;
    std::uint64_t counter_size = 0;
    std::uint64_t* items = nullptr;
};

inline ir::Region host_region(const void* start, std::uint64_t size, const ir::Strides& strides = {}) {
    return {reinterpret_cast<ir::Address>(start), size, strides};
}

/// An ir::Copy that has captured the source, or if that is more than a chunk, an ir::Upload with a Feed that
/// has yet to be poured.
Expected<Transfer> draft_upload(Attempt& attempt, const Place& destination, const ir::Region& source);
Expected<Transfer> draft_download(Attempt& attempt, const ir::Region& destination, const Place& source);
Expected<Transfer> draft_counted_download(Attempt& attempt, const Counted& counted);
Expected<Transfer> draft_copy(Attempt& attempt, const Place& destination, const Place& source,
                              std::uint64_t size);
Expected<Transfer> draft_fill(Attempt& attempt, const Place& destination, std::uint64_t size,
                              const void* pattern, std::uint64_t pattern_size);

ir::Copy copy_between(const Range& destination, const Range& source, std::uint64_t size);

}  // namespace sluice::runtime
