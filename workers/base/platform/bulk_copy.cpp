#include "workers/base/platform/bulk_copy.hpp"

#include <algorithm>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace sluice::platform {
namespace {

constexpr std::uint64_t least_uncached_transfer = std::uint64_t{4} << 20U;

#if defined(__SSE2__)
constexpr std::size_t line = 64;
constexpr std::size_t page = 4096;
/// The processor prefetches within a page only, so going through several at once keeps more loads in flight.
constexpr std::size_t stride = 4 * page;

void stream_line(std::byte* destination, const std::byte* source) {
    __builtin_prefetch(source + 4 * line);
    for (std::size_t offset = 0; offset < line; offset += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(destination + offset),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + offset)));
    }
}

/// Copies a leading part, and returns its size.
std::size_t stream_most(std::byte* destination, const std::byte* source, std::size_t size) {
    std::size_t done = std::min(size, (line - reinterpret_cast<std::uintptr_t>(destination) % line) % line);
    std::memcpy(destination, source, done);
    for (; size - done >= stride; done += stride) {
        for (std::size_t column = done; column < done + page; column += line) {
            for (std::size_t at = column; at < column + stride; at += page)
                stream_line(destination + at, source + at);
        }
    }
    for (; size - done >= line; done += line) stream_line(destination + done, source + done);
    // No atomic operation is certain to order these stores.
    _mm_sfence();
    return done;
}
#else
std::size_t stream_most(std::byte* /*destination*/, const std::byte* /*source*/, std::size_t /*size*/) {
    return 0;
}
#endif

}  // namespace

void copy_piece(std::byte* destination, const std::byte* source, std::size_t size,
                std::uint64_t transfer_size) {
    const std::size_t done =
        transfer_size >= least_uncached_transfer ? stream_most(destination, source, size) : 0;
    std::memcpy(destination + done, source + done, size - done);
}

}  // namespace sluice::platform
