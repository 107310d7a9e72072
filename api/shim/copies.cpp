// Asynchronous copies and fills.
#include "routing.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

/// The driver also returns at once from such a pageable upload.
constexpr std::size_t most_staged_bytes = std::size_t{32} << 10U;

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

/// The direction, if the copy may be queued. `named` is the one that the function's name gives, if it gives
/// one.
std::optional<ir::Direction> direction_of(Memory to, Memory from, std::size_t size,
                                          std::optional<ir::Direction> named) {
    using enum ir::Direction;
    // Only where the name says so is memory that the driver does not know certain to be the host's.
    const bool is_staged = from == Memory::pageable && named == host_to_device && size <= most_staged_bytes;
    std::optional<ir::Direction> direction;
    if (to == Memory::device && (from == Memory::pinned || is_staged)) direction = host_to_device;
    if (to == Memory::device && from == Memory::device) direction = device_to_device;
    if (to == Memory::pinned && from == Memory::device) direction = device_to_host;
    return named && named != direction ? std::nullopt : direction;
}

Answer queue_copy(Call& call, std::optional<ir::Direction> named) {
    ir::Copy copy{call.argument<CUdeviceptr>(0), call.argument<CUdeviceptr>(1), call.argument<std::size_t>(2),
                  named.value_or(ir::Direction::host_to_device)};
    Route route(call, call.argument<CUstream>(3), true);
    if (!route.pays()) return route.forward(queue_entries(copy));
    const Memory from = classify(copy.source, copy.size);
    const auto direction = direction_of(classify(copy.destination, copy.size), from, copy.size, named);
    if (!direction) {
        // It may well wait for the stream.
        Run::own().end();
        return route.forward(queue_entries(copy));
    }
    copy.direction = *direction;
    const bool is_queued =
        route.try_to_queue([&](const ReadSection& /*section*/, Timeline& timeline, Draft& draft) {
            draft.command = copy;
            if (from != Memory::pageable) return true;
            const Piece piece = timeline.arguments.take(copy.size);
            if (!piece) return false;
            std::memcpy(piece.data, reinterpret_cast<const void*>(copy.source), copy.size);
            std::get<ir::Copy>(draft.command).source = reinterpret_cast<ir::Address>(piece.data);
            draft.attachment = piece.chunk;
            return true;
        });
    return is_queued ? CUDA_SUCCESS : route.forward(queue_entries(copy));
}

template <class Pattern>
Answer queue_fill(Call& call) {
    const ir::Fill fill{call.argument<CUdeviceptr>(0), call.argument<std::size_t>(2),
                        call.argument<Pattern>(1), sizeof(Pattern)};
    Route route(call, call.argument<CUstream>(3), true);
    const bool is_queued =
        route.pays() && fill.count <= SIZE_MAX / fill.width && fill.destination % fill.width == 0 &&
        classify(fill.destination, fill.count * fill.width) == Memory::device &&
        route.try_to_queue([&](const ReadSection& /*section*/, Timeline& /*timeline*/, Draft& draft) {
            draft.command = fill;
            return true;
        });
    return is_queued ? CUDA_SUCCESS : route.forward(queue_entries(fill));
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
