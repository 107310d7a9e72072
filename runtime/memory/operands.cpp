#include "runtime/memory/operands.hpp"

namespace sluice::runtime {
namespace {

/// CUDA's limit on a pitch, which serves for the other sizes too.
constexpr std::uint64_t most_extent = INT32_MAX;

/// The C++ interface marks so what is a value and no memory of the caller's, such as a pointer.
Status check_memory(const char* side, const Argument& operand) {
    if (operand.buffer != 0 || operand.offset == 0) return {};
    return failure(Code::invalid_argument, "the ", side,
                   " is a value, or has an offset: give host memory as a span");
}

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

Status measure(Route& route, const Argument& destination, const Argument& source,
               const std::optional<Rows>& rows) {
    if (!rows) return check_room("destination", destination, route.size = source.size);
    if (rows->width == 0 || rows->height == 0 || rows->depth == 0) return {};
    SLUICE_LET(to, strides_of("destination", *rows, rows->destination, destination));
    SLUICE_LET(from, strides_of("source", *rows, rows->source, source));
    route.size = rows->width * rows->height * rows->depth;
    if (to.span(route.size) == route.size && from.span(route.size) == route.size) return {};
    route.destination.strides = to;
    route.source.strides = from;
    return {};
}

}  // namespace

Expected<Route> route_of(const Argument& destination, const Argument& source,
                         const std::optional<Rows>& rows) {
    if (destination.buffer == 0 && source.buffer == 0)
        return failure(Code::invalid_argument, "neither side is a buffer");
    SLUICE_TRY(check_memory("destination", destination));
    SLUICE_TRY(check_memory("source", source));
    Route route;
    route.destination = {destination.buffer, destination.offset};
    route.source = {source.buffer, source.offset};
    SLUICE_TRY(measure(route, destination, source, rows));
    if (source.buffer == 0) {
        route.way = Route::Way::upload;
        route.host = host_region(source.value, route.size, route.source.strides);
    } else if (destination.buffer == 0) {
        route.way = Route::Way::download;
        route.host = host_region(destination.value, route.size, route.destination.strides);
    }
    return route;
}

Expected<Counted> counted_of(const Argument& destination, const Argument& source, const Argument& counter,
                             std::uint64_t item_size, std::uint64_t* items) {
    if (destination.buffer != 0)
        return failure(Code::invalid_argument,
                       "the destination is a buffer: give host memory, or a pinned buffer's host pointer");
    SLUICE_TRY(check_memory("destination", destination));
    if (item_size == 0) return failure(Code::invalid_argument, "the item size is 0");
    return Counted{.destination = const_cast<void*>(destination.value),
                   .source = {source.buffer, source.offset},
                   .item_size = item_size,
                   .most_items = std::min(destination.size, source.size) / item_size,
                   .counter = {counter.buffer, counter.offset},
                   .counter_size = counter.size,
                   .items = items};
}

}  // namespace sluice::runtime
