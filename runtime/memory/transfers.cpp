#include "runtime/memory/transfers.hpp"

namespace sluice::runtime {
namespace {

Expected<Range> find_place(const Attempt& attempt, const Place& place, std::uint64_t size) {
    return find_range(attempt.section, attempt.stream, place.buffer, place.offset, place.strides.span(size));
}

/// The device's side of a staged copy, whose other side is `pageable`.
Expected<Range> use_staged_range(const Attempt& attempt, const Place& place, const ir::Region& pageable) {
    SLUICE_LET(range, find_place(attempt, place, pageable.size));
    if (pageable.start == 0 && pageable.size > 0)
        return failure(Code::invalid_argument, "the host pointer is null");
    if (range.is_pinned() && ir::overlap(host_region(range.host(), pageable.size, place.strides), pageable))
        return failure(Code::overlap, "the host memory overlaps the pinned buffer's own range");
    SLUICE_TRY(order_after_last_use(attempt.stream, range));
    return range;
}

ir::Region written_on_host(const Range& range, std::uint64_t size, const ir::Strides& strides = {}) {
    return range.is_pinned() ? host_region(range.host(), size, strides) : ir::Region{};
}

bool is_own_device_memory(const Attempt& attempt, const Place& place) {
    const auto* buffer = attempt.section.try_find<Buffer>(place.buffer);
    return buffer != nullptr && buffer->host == nullptr && buffer->device == attempt.stream.device.index;
}

/// One side of a copy between buffers.
Expected<Range> find_side(Attempt& attempt, const Place& side, const Place& other, std::uint64_t size) {
    if (!is_own_device_memory(attempt, other)) return find_place(attempt, side, size);
    return find_range_on_any_device(attempt, side.buffer, side.offset, side.strides.span(size));
}

}  // namespace

Expected<Transfer> draft_upload(Attempt& attempt, const Place& destination, const ir::Region& source) {
    SLUICE_LET(range, use_staged_range(attempt, destination, source));
    SLUICE_TRY(attempt.stream.client->pending_writes.check_readable(source));
    const ir::Copy copy{.destination = range.copy_address(),
                        .size = source.size,
                        .direction = ir::direction_of(range.is_pinned(), true),
                        .starts_inside = range.offset > 0,
                        .to = destination.strides,
                        .from = destination.strides.packed(),
                        .suits_kernel = range.buffer->is_ordinary() && !range.is_pinned()};
    return Transfer{{copy}, {written_on_host(range, source.size, destination.strides)}, source};
}

Expected<Transfer> draft_download(Attempt& attempt, const ir::Region& destination, const Place& source) {
    SLUICE_LET(range, use_staged_range(attempt, source, destination));
    const ir::Download download{.destination = reinterpret_cast<std::byte*>(destination.start),
                                .source = range.copy_address(),
                                .size = destination.size,
                                .holds_stream = range.is_pinned() || PinnedRange::any_overlaps(destination),
                                .is_on_host = range.is_pinned(),
                                .to = destination.strides,
                                .from = source.strides};
    return Transfer{{download}, {destination}};
}

Expected<Transfer> draft_counted_download(Attempt& attempt, const Argument& destination,
                                          const Argument& source, const Argument& counter,
                                          std::uint64_t item_size, std::uint64_t* items) {
    if (destination.buffer != 0)
        return failure(Code::invalid_argument,
                       "the destination is a buffer: give host memory, or a pinned buffer's host pointer");
    SLUICE_TRY(check_memory("destination", destination));
    if (item_size == 0) return failure(Code::invalid_argument, "the item size is 0");
    const std::uint64_t most_items = std::min(destination.size, source.size) / item_size;
    const ir::Region data = host_region(destination.value, most_items * item_size);
    const ir::Region report = host_region(items, items != nullptr ? sizeof *items : 0);
    if (counter.size != 4 && counter.size != 8)
        return failure(Code::invalid_argument, "a counter has 4 or 8 bytes, not ", counter.size);
    if (ir::overlap(data, report))
        return failure(Code::overlap, "the count would be written into the destination");
    SLUICE_LET(from, use_staged_range(attempt, {source.buffer, source.offset}, data));
    auto count =
        use_staged_range(attempt, {counter.buffer, counter.offset}, host_region(&counter, counter.size));
    if (!count.ok()) return prefixed(count.status(), "the counter: ");
    if (from.is_pinned() || count->is_pinned())
        return failure(Code::invalid_argument,
                       "the source and the counter must be device memory, not pinned: read that in place");
    const ir::CountedDownload download{
        .destination = reinterpret_cast<std::byte*>(data.start),
        .source = from.address(),
        .item_size = item_size,
        .most_items = most_items,
        .counter = count->address(),
        .items = items,
        .counter_size = static_cast<std::uint8_t>(counter.size),
        .holds_stream = PinnedRange::any_overlaps(data) || PinnedRange::any_overlaps(report)};
    return Transfer{{download}, {data, report}};
}

Status check_memory(const char* side, const Argument& operand) {
    if (operand.buffer != 0 || operand.offset == 0) return {};
    return failure(Code::invalid_argument, "the ", side,
                   " is a value, or has an offset: give host memory as a span");
}

ir::Copy copy_between(const Range& destination, const Range& source, std::uint64_t size) {
    using enum ir::Direction;
    ir::Direction direction = ir::direction_of(destination.is_pinned(), source.is_pinned());
    if (direction == device_to_device && destination.buffer->device != source.buffer->device)
        direction = peer;
    return {.destination = destination.copy_address(),
            .source = source.copy_address(),
            .size = size,
            .direction = direction,
            .starts_inside = destination.offset > 0 && source.offset > 0,
            .suits_kernel = destination.buffer->is_ordinary() && source.buffer->is_ordinary()};
}

Expected<Transfer> draft_copy(Attempt& attempt, const Place& destination, const Place& source,
                              std::uint64_t size) {
    SLUICE_LET(to, find_side(attempt, destination, source, size));
    SLUICE_LET(from, find_side(attempt, source, destination, size));
    if (ir::overlap({to.address(), size, destination.strides}, {from.address(), size, source.strides})) {
        return failure(Code::overlap, "the ranges overlap: ", size, " bytes from offset ", source.offset,
                       " to offset ", destination.offset);
    }
    SLUICE_TRY(order_after_last_use(attempt.stream, to));
    SLUICE_TRY(order_after_last_use(attempt.stream, from));
    ir::Copy copy = copy_between(to, from, size);
    copy.to = destination.strides;
    copy.from = source.strides;
    if (copy.direction == ir::Direction::peer) {
        copy.destination_context = context_of(attempt, to);
        copy.source_context = context_of(attempt, from);
    }
    return Transfer{{copy}, {written_on_host(to, size, destination.strides)}};
}

Expected<Transfer> draft_fill(Attempt& attempt, const Place& destination, std::uint64_t size,
                              const void* pattern, std::uint64_t pattern_size) {
    SLUICE_LET(range, find_place(attempt, destination, size));
    if (pattern == nullptr) return failure(Code::invalid_argument, "the pattern is null");
    if (!std::has_single_bit(pattern_size) || pattern_size > 8) {
        return failure(Code::invalid_argument, "a pattern has 1, 2, 4 or 8 bytes, not ", pattern_size);
    }
    if (range.address() % pattern_size != 0 || size % pattern_size != 0) {
        return failure(Code::invalid_argument, "offset ", destination.offset, " and size ", size,
                       " must be multiples of the pattern's ", pattern_size, " bytes");
    }
    ir::Fill fill{range.address(), size / pattern_size, 0, static_cast<std::uint8_t>(pattern_size)};
    std::memcpy(&fill.pattern, pattern, pattern_size);
    SLUICE_TRY(order_after_last_use(attempt.stream, range));
    return Transfer{{fill}, {written_on_host(range, size)}};
}

}  // namespace sluice::runtime
