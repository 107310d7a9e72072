// Turns the operands of copies and fills into commands: the part that a lone submit and a group share.
#pragma once

#include "runtime/objects/argument.hpp"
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
    /// Set for a copy whose source has yet to be captured.
    ir::Region source{};
    /// In a group: where the command's own ticket is to be stored.
    void* ticket = nullptr;

    [[nodiscard]] std::span<const ir::Region> written() const {
        return std::span(writes).first(writes[1].size > 0 ? 2 : writes[0].size > 0 ? 1 : 0);
    }
};

inline ir::Region host_region(const void* start, std::uint64_t size, const ir::Strides& strides = {}) {
    return {reinterpret_cast<ir::Address>(start), size, strides};
}

Expected<Transfer> draft_upload(Attempt& attempt, const Place& destination, const ir::Region& source);
Expected<Transfer> draft_download(Attempt& attempt, const ir::Region& destination, const Place& source);
/// `items` may be null.
Expected<Transfer> draft_counted_download(Attempt& attempt, const Argument& destination,
                                          const Argument& source, const Argument& counter,
                                          std::uint64_t item_size, std::uint64_t* items);
Expected<Transfer> draft_copy(Attempt& attempt, const Place& destination, const Place& source,
                              std::uint64_t size);
Expected<Transfer> draft_fill(Attempt& attempt, const Place& destination, std::uint64_t size,
                              const void* pattern, std::uint64_t pattern_size);

ir::Copy copy_between(const Range& destination, const Range& source, std::uint64_t size);

/// The C++ interface marks with an offset what is a value and no memory of the caller's, such as a pointer.
Status check_memory(const char* side, const Argument& operand);

/// A range for one side of a copy whose other side is device memory of the stream's own device. It may be on
/// any device. The first use of a pair enables peer access, where the hardware has it.
Expected<Range> find_range_on_any_device(Attempt& attempt, Handle buffer, std::uint64_t offset,
                                         std::uint64_t size);

/// Of device memory that has been found in this attempt.
CUcontext context_of(const Attempt& attempt, const Range& range);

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

/// An upload, a download or a copy. Without `rows`, it copies all of the source.
Expected<Transfer> draft_any_copy(Attempt& attempt, const Argument& destination, const Argument& source,
                                  const std::optional<Rows>& rows);

}  // namespace sluice::runtime
