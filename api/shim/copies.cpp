// Asynchronous copies and fills.
#include "streams.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

/// The driver also returns at once from a pageable upload of up to this size.
constexpr std::size_t most_staged_bytes = std::size_t{64} << 10U;

enum class Memory { device, pinned, pageable, other };

/// What all of the range is, asked of the driver each time so that no free can make the answer stale.
Memory classify(CUdeviceptr address, std::size_t size) {
    unsigned type = 0;
    unsigned is_managed = 0;
    CUcontext owner = nullptr;
    CUdeviceptr start = 0;
    std::size_t extent = 0;
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                          CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, attributes.size()> values{&type, &is_managed, &owner, &start, &extent};
    if (address == 0 || size == 0 ||
        real_driver().pointer_attributes(attributes.size(), attributes.data(), values.data(), address) !=
            CUDA_SUCCESS) {
        return Memory::other;
    }
    if (type == 0) return Memory::pageable;
    const bool is_inside = address >= start && address - start < extent && size <= extent - (address - start);
    if (is_managed != 0 || !is_inside || owner != real_driver().current()) return Memory::other;
    return type == CU_MEMORYTYPE_DEVICE ? Memory::device : Memory::pinned;
}

/// `named` is the direction that the function's name gives, if it gives one.
Answer queue_copy(Call& call, std::optional<ir::Direction> named) {
    using enum ir::Direction;
    ir::Copy copy{call.argument<CUdeviceptr>(0), call.argument<CUdeviceptr>(1),
                  call.argument<std::size_t>(2)};
    const Memory to = classify(copy.destination, copy.size);
    const Memory from = classify(copy.source, copy.size);
    // Only where the name says so is memory that the driver does not know certain to be the host's.
    const bool is_staged =
        from == Memory::pageable && named == host_to_device && copy.size <= most_staged_bytes;
    copy.direction = host_to_host;
    if (to == Memory::device && (from == Memory::pinned || is_staged)) copy.direction = host_to_device;
    if (to == Memory::device && from == Memory::device) copy.direction = device_to_device;
    if (to == Memory::pinned && from == Memory::device) copy.direction = device_to_host;
    if (copy.direction == host_to_host || copy.direction != named.value_or(copy.direction))
        return go_direct(call);

    return queue_or_forward(
        call, call.argument<CUstream>(3), [&](const Section& /*section*/, CUcontext /*context*/, Room& room) {
            const Piece piece = is_staged ? room.timeline->uploads.take(copy.size) : Piece{};
            ir::Copy command = copy;
            if (is_staged) {
                if (!piece) return false;
                std::memcpy(piece.data, reinterpret_cast<const void*>(copy.source), copy.size);
                command.source = reinterpret_cast<ir::Address>(piece.data);
            }
            // It ends a batch, and so brings a signal.
            if (copy.direction == device_to_host) room.add_extra(1);
            return room.timeline->try_submit_or_release(command, piece.chunk) != 0;
        });
}

template <class Pattern>
Answer queue_fill(Call& call) {
    const ir::Fill fill{call.argument<CUdeviceptr>(0), call.argument<std::size_t>(2),
                        call.argument<Pattern>(1), sizeof(Pattern)};
    if (fill.count > SIZE_MAX / fill.width || fill.destination % fill.width != 0 ||
        classify(fill.destination, fill.count * fill.width) != Memory::device) {
        return go_direct(call);
    }
    return queue_or_forward(call, call.argument<CUstream>(3),
                            [&](const Section& /*section*/, CUcontext /*context*/, Room& room) {
                                return room.timeline->try_submit(fill) != 0;
                            });
}

}  // namespace

std::uint64_t pageable_bytes_of(const Call& copy) {
    if (copy.site.name.find_first_of("23P") != std::string::npos) return 0;
    const auto size = copy.argument<std::size_t>(2);
    const auto is_pageable = [&](std::size_t side) {
        return classify(copy.argument<CUdeviceptr>(side), size) == Memory::pageable;
    };
    return is_pageable(0) || is_pageable(1) ? size : 0;
}

Answer copy_unified(Call& call) { return queue_copy(call, std::nullopt); }
Answer copy_to_device(Call& call) { return queue_copy(call, ir::Direction::host_to_device); }
Answer copy_to_host(Call& call) { return queue_copy(call, ir::Direction::device_to_host); }
Answer copy_on_device(Call& call) { return queue_copy(call, ir::Direction::device_to_device); }

Answer fill_8(Call& call) { return queue_fill<std::uint8_t>(call); }
Answer fill_16(Call& call) { return queue_fill<std::uint16_t>(call); }
Answer fill_32(Call& call) { return queue_fill<std::uint32_t>(call); }

}  // namespace sluice::shim
