#include "workers/stream/staging/host_copy.hpp"

#include "workers/base/platform/bulk_copy.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/threading/copy_threads.hpp"
#include "workers/base/threading/wake_mode.hpp"

namespace sluice {
namespace {

/// One core moves this much in about 100 microseconds, twice what the copy thread needs to wake.
constexpr std::uint64_t least_shared_copy = std::uint64_t{1} << 20U;
/// A part is a few of these. Even a chunk of staging has one for each thread.
constexpr std::uint64_t grain_bytes = std::uint64_t{16} << 10U;
constexpr std::uint64_t most_grains = 4;

void copy_alone(const ir::Copy& copy, std::uint64_t first, std::uint64_t size) {
    for (std::uint64_t index = first, run = 0; index < first + size; index += run) {
        run = copy.to.run(index, copy.from.run(index, first + size - index));
        // Rows are too short to gain from going past the cache.
        platform::copy_piece(reinterpret_cast<std::byte*>(copy.destination + copy.to.locate(index)),
                             reinterpret_cast<const std::byte*>(copy.source + copy.from.locate(index)), run,
                             copy.from.is_plain() && copy.to.is_plain() ? copy.size : run);
    }
}

CopyThreads& process_copy_threads() {
    // More would only share the memory's bandwidth. Half of the cores are left to the program.
    constexpr std::uint32_t most = 5;
    static auto* const instance = [] {
        const platform::WaitForMemory patient;
        return new CopyThreads(
            static_cast<std::uint32_t>(std::clamp<std::size_t>(platform::core_count() / 2, 2, most + 1) - 1));
    }();
    return *instance;
}

}  // namespace

void copy_on_host(const ir::Copy& copy, std::uint64_t first, std::uint64_t size) {
    const bool is_shared = copy.size >= least_shared_copy && size > most_grains * grain_bytes &&
                           wake_mode != WakeMode::throughput && platform::has_several_cores();
    if (!is_shared) return copy_alone(copy, first, size);
    CopyThreads& threads = process_copy_threads();
    const std::uint64_t part_bytes =
        std::min((size - 1) / (grain_bytes * (threads.size() + 1)) + 1, most_grains) * grain_bytes;
    threads.share(static_cast<std::uint32_t>((size + part_bytes - 1) / part_bytes), [&](std::uint32_t part) {
        const std::uint64_t offset = part * part_bytes;
        copy_alone(copy, first + offset, std::min(part_bytes, size - offset));
    });
}

bool stage(Share& share, const ir::Region& source, Draft& draft, Prospect prospect) {
    const Piece piece = share.take(source.size, prospect);
    if (!piece) return false;
    gather({piece.data, source.size}, source, 0);
    auto& copy = std::get<ir::Copy>(draft.command);
    copy.source = staged_base(piece.data, 0);
    copy.starts_inside &= piece.data != piece.chunk->data();
    draft.attachment = piece.chunk;
    return true;
}

}  // namespace sluice
