#include "runtime/memory/transfers.hpp"

namespace sluice::runtime {
namespace {

/// CUDA's limit on a pitch, which serves for the other sizes too.
constexpr std::uint64_t most_extent = INT32_MAX;

Status check_room(const char* side, const Argument& operand, std::uint64_t needed) {
    if (needed <= operand.size) return {};
    return failure(Code::out_of_bounds, "the copy reaches ", needed, " bytes into a ", side, " of ",
                   operand.size);
}

Expected<ir::Strides> strides_of(const char* name, const Rows& rows, const Rows::Side& side,
                                 const Argument& operand) {
    const std::uint64_t pitch = side.pitch != 0 ? side.pitch : rows.width;
    const std::uint64_t slice_rows = side.rows != 0 ? side.rows : rows.height;
    if (pitch < rows.width || slice_rows < rows.height) {
        return failure(Code::invalid_argument, "the ", name, " has slices of ", slice_rows, " rows of ",
                       pitch, " bytes, too small for ", rows.height, " rows of ", rows.width);
    }
    if (std::max({pitch, slice_rows, rows.depth}) > most_extent)
        return failure(Code::invalid_argument, "the ", name, "'s pitch, rows and depth may be at most ",
                       most_extent);
    const std::uint64_t last_row = (rows.depth - 1) * slice_rows + rows.height - 1;
    const bool overflows = last_row > (UINT64_MAX - rows.width) / pitch;
    if (overflows) return failure(Code::out_of_bounds, "the ", name, "'s size does not fit 64 bits");
    SLUICE_TRY(check_room(name, operand, last_row * pitch + rows.width));
    const auto narrow = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
    return ir::Strides{narrow(rows.width), narrow(rows.height), narrow(pitch), narrow(slice_rows)};
}

/// Gives the copy's size, and the places their strides if there are gaps.
Expected<std::uint64_t> measure(const Argument& destination, const Argument& source,
                                const std::optional<Rows>& rows, Place& to, Place& from) {
    if (!rows) SLUICE_TRY(check_room("destination", destination, source.size));
    if (!rows) return source.size;
    if (rows->width == 0 || rows->height == 0 || rows->depth == 0) return 0;
    SLUICE_LET(written, strides_of("destination", *rows, rows->destination, destination));
    SLUICE_LET(read, strides_of("source", *rows, rows->source, source));
    const std::uint64_t size = rows->width * rows->height * rows->depth;
    if (written.span(size) != size || read.span(size) != size)
        std::tie(to.strides, from.strides) = std::pair(written, read);
    return size;
}

}  // namespace

Expected<Transfer> draft_any_copy(Attempt& attempt, const Argument& destination, const Argument& source,
                                  const std::optional<Rows>& rows) {
    if (destination.buffer == 0 && source.buffer == 0)
        return failure(Code::invalid_argument, "neither side is a buffer");
    SLUICE_TRY(check_memory("destination", destination));
    SLUICE_TRY(check_memory("source", source));
    Place to{destination.buffer, destination.offset};
    Place from{source.buffer, source.offset};
    SLUICE_LET(size, measure(destination, source, rows, to, from));
    if (source.buffer == 0) return draft_upload(attempt, to, host_region(source.value, size, from.strides));
    if (destination.buffer == 0)
        return draft_download(attempt, host_region(destination.value, size, to.strides), from);
    return draft_copy(attempt, to, from, size);
}

}  // namespace sluice::runtime
