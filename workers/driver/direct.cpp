#include "workers/driver/direct.hpp"

#include "workers/driver/launch_parameters.hpp"

namespace sluice {
namespace {

CUresult issue_fill(const Driver& driver, CUstream stream, const ir::Fill& fill) {
    const auto call = [&]<class Pattern>(CUresult (*function)(CUdeviceptr, Pattern, std::size_t, CUstream)) {
        return function(fill.destination, static_cast<Pattern>(fill.pattern), fill.count, stream);
    };
    if (fill.width == 1) return call(driver.fill_8);
    if (fill.width != 8) return fill.width == 2 ? call(driver.fill_16) : call(driver.fill_32);
    // All with the low half, and then every other word with the high one.
    const auto low = static_cast<unsigned>(fill.pattern);
    const auto high = static_cast<unsigned>(fill.pattern >> 32U);
    const CUresult result = driver.fill_32(fill.destination, low, 2 * fill.count, stream);
    return result != CUDA_SUCCESS || high == low
               ? result
               : driver.fill_rows_32(fill.destination + sizeof low, fill.width, high, 1, fill.count, stream);
}

/// CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER.
template <class Request>
Request request_for(const ir::Copy& copy, ir::Address to, ir::Address from, const ir::Box& box) {
    const bool to_host = copy.direction == ir::Direction::device_to_host;
    const bool from_host = copy.direction == ir::Direction::host_to_device;
    Request rows{};
    rows.dstMemoryType = to_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    rows.dstHost = to_host ? reinterpret_cast<void*>(to) : nullptr;
    rows.dstDevice = to_host ? 0 : to;
    rows.dstPitch = copy.to.row_pitch;
    rows.dstHeight = copy.to.slice_rows;
    rows.srcMemoryType = from_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    rows.srcHost = from_host ? reinterpret_cast<void*>(from) : nullptr;
    rows.srcDevice = from_host ? 0 : from;
    rows.srcPitch = copy.from.row_pitch;
    rows.srcHeight = copy.from.slice_rows;
    rows.WidthInBytes = box.width;
    rows.Height = box.height;
    rows.Depth = box.depth;
    return rows;
}

/// These calls name both contexts, which memory from CUDA's own pools needs.
CUresult transfer_to_peer(const Driver& driver, CUstream stream, const ir::Copy& copy, ir::Address to,
                          ir::Address from, const ir::Box& box) {
    auto* const to_context = static_cast<CUcontext>(copy.destination_context);
    auto* const from_context = static_cast<CUcontext>(copy.source_context);
    if (box.size() == box.width)
        return driver.copy_to_peer(to, to_context, from, from_context, box.width, stream);
    auto rows = request_for<CUDA_MEMCPY3D_PEER>(copy, to, from, box);
    rows.dstContext = to_context;
    rows.srcContext = from_context;
    return driver.copy_box_to_peer(&rows, stream);
}

CUresult transfer_box(const Driver& driver, CUstream stream, const ir::Copy& copy, std::uint64_t first,
                      const ir::Box& box) {
    using enum ir::Direction;
    const ir::Address to = copy.destination + copy.to.locate(first);
    const ir::Address from = copy.source + copy.from.locate(first);
    if (copy.direction == peer) return transfer_to_peer(driver, stream, copy, to, from, box);
    if (box.size() != box.width) {
        const auto rows = request_for<CUDA_MEMCPY3D>(copy, to, from, box);
        return driver.copy_box(&rows, stream);
    }
    if (copy.direction == device_to_host)
        return driver.copy_to_host(reinterpret_cast<void*>(to), from, box.width, stream);
    if (copy.direction == host_to_device)
        return driver.copy_to_device(to, reinterpret_cast<void*>(from), box.width, stream);
    return driver.copy_on_device(to, from, box.width, stream);
}

}  // namespace

Transferred transfer(const Driver& driver, CUstream stream, const ir::Copy& copy, std::uint64_t first,
                     std::uint64_t size) {
    Transferred done;
    for (std::uint64_t index = first; index < first + size; ++done.calls) {
        const ir::Box box = copy.to.first_box(index, first + size - index);
        done.result = transfer_box(driver, stream, copy, index, box);
        if (done.result != CUDA_SUCCESS) break;
        index += box.size();
    }
    return done;
}

std::uint32_t queue_entries(const ir::Command& command) {
    constexpr std::uint64_t most_inline_bytes = 64 << 10;
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return launch_entries(launch->kernel->argument_bytes);
    const auto* copy = std::get_if<ir::Copy>(&command);
    if (copy != nullptr && copy->direction == ir::Direction::host_to_device &&
        copy->size <= most_inline_bytes)
        return launch_entries(static_cast<std::uint32_t>(copy->size));
    if (const auto* fill = std::get_if<ir::Fill>(&command)) return fill->width == 8 ? 2 : 1;
    return std::holds_alternative<ir::Free>(command) || std::holds_alternative<ir::Wait>(command) ? 0 : 1;
}

CUresult issue_directly(const Driver& driver, CUstream stream, const ir::Command& command) {
    if (const auto* launch = std::get_if<ir::Launch>(&command))
        return LaunchParameters(*launch).launch_on(driver, stream);
    if (const auto* copy = std::get_if<ir::Copy>(&command))
        return transfer(driver, stream, *copy, 0, copy->size).result;
    return issue_fill(driver, stream, std::get<ir::Fill>(command));
}

}  // namespace sluice
