#include "pitched.hpp"

#include <algorithm>

namespace sluice::shim {
namespace {

/// Below every device's limit on a pitch, and small enough that no product of two overflows.
constexpr std::size_t most_extent = std::size_t{1} << 30U;
/// CUDA may refuse a copy within the device whose pitches are not such as it chooses itself.
constexpr std::size_t usual_alignment = 512;

template <class Request>
std::optional<ir::Copy> read_slice(const Request& request) {
    const std::size_t width = request.WidthInBytes;
    const std::size_t height = request.Height;
    if (width == 0 || height == 0) return std::nullopt;
    if (std::max({width, height, request.dstPitch, request.dstXInBytes, request.dstY, request.srcPitch,
                  request.srcXInBytes, request.srcY}) > most_extent ||
        request.dstXInBytes + width > request.dstPitch || request.srcXInBytes + width > request.srcPitch)
        return std::nullopt;
    const auto is_named = [](CUmemorytype type) {
        return type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE;
    };
    for (const CUmemorytype type : {request.dstMemoryType, request.srcMemoryType}) {
        if (!is_named(type) && type != CU_MEMORYTYPE_UNIFIED) return std::nullopt;
    }
    const bool to_host = request.dstMemoryType == CU_MEMORYTYPE_HOST;
    const bool from_host = request.srcMemoryType == CU_MEMORYTYPE_HOST;
    if (!to_host && !from_host && (request.dstPitch | request.srcPitch) % usual_alignment != 0)
        return std::nullopt;
    const ir::Address to = to_host ? reinterpret_cast<ir::Address>(request.dstHost) : request.dstDevice;
    const ir::Address from = from_host ? reinterpret_cast<ir::Address>(request.srcHost) : request.srcDevice;
    if (to == 0 || from == 0) return std::nullopt;
    const auto strides_of = [&](std::size_t pitch) {
        const auto rows = static_cast<std::uint32_t>(height);
        return ir::Strides{static_cast<std::uint32_t>(width), rows, static_cast<std::uint32_t>(pitch), rows};
    };
    const bool has_direction = is_named(request.dstMemoryType) && is_named(request.srcMemoryType);
    return ir::Copy{.destination = to + request.dstY * request.dstPitch + request.dstXInBytes,
                    .source = from + request.srcY * request.srcPitch + request.srcXInBytes,
                    .size = width * height,
                    .direction = has_direction ? ir::direction_of(to_host, from_host) : ir::Direction::peer,
                    .to = strides_of(request.dstPitch),
                    .from = strides_of(request.srcPitch)};
}

}  // namespace

std::optional<ir::Copy> read_request(const CUDA_MEMCPY2D& request) { return read_slice(request); }

std::optional<ir::Copy> read_request(const CUDA_MEMCPY3D& request) {
    const auto holds_rows = [&](std::size_t first, std::size_t rows) {
        return rows == 0 || (first <= rows && request.Height <= rows - first);
    };
    const bool is_one_slice =
        request.Depth == 1 && (request.dstZ | request.srcZ | request.dstLOD | request.srcLOD) == 0 &&
        request.reserved0 == nullptr && request.reserved1 == nullptr &&
        holds_rows(request.dstY, request.dstHeight) && holds_rows(request.srcY, request.srcHeight);
    return is_one_slice ? read_slice(request) : std::nullopt;
}

}  // namespace sluice::shim
