#include "large_copies.hpp"

#include <bit>

#include "startup.hpp"
#include "workers/stream/staging/host_copy.hpp"

namespace sluice::shim {
namespace {

/// With fewer, the helper would take a core that the program needs.
constexpr std::size_t least_cores = 4;

/// Moves one copy through the staging's pieces, which the CPU and the GPU work on in turn.
class Conveyor {
public:
    Conveyor(const CopyResources& resources, const ir::Copy& copy, CUstream stream)
        : resources_(resources),
          copy_(copy),
          stream_(stream),
          piece_bytes_(std::clamp(std::bit_floor(copy.size / 8), CopyResources::piece_bytes / 4,
                                  CopyResources::piece_bytes)),
          count_((copy.size + piece_bytes_ - 1) / piece_bytes_) {}

    CUresult upload() {
        // Earlier work may be writing the source.
        if (!mark(0) || !wait_for(0)) return result_;
        for (std::size_t piece = 0; piece != count_; ++piece) {
            if (piece >= CopyResources::pieces && !wait_for(piece)) return result_;
            carry(into_staging(piece), piece);
            if (!send(out_of_staging(piece), piece)) return result_;
        }
        wait_for(count_ - 1);
        return result_;
    }

    CUresult download() {
        std::size_t fetched = 0;
        for (std::size_t piece = 0; piece != count_; ++piece) {
            for (; fetched != std::min(count_, piece + CopyResources::pieces); ++fetched) {
                if (!send(into_staging(fetched), fetched)) return result_;
            }
            if (!wait_for(piece)) return result_;
            carry(out_of_staging(piece), piece);
        }
        return result_;
    }

private:
    [[nodiscard]] std::size_t offset_of(std::size_t piece) const { return piece * piece_bytes_; }
    [[nodiscard]] std::size_t size_of(std::size_t piece) const {
        return std::min(piece_bytes_, copy_.size - offset_of(piece));
    }
    [[nodiscard]] std::byte* place_of(std::size_t piece) const {
        return resources_.staging + offset_of(piece % CopyResources::pieces);
    }
    [[nodiscard]] CUevent event_of(std::size_t piece) const {
        return resources_.events.at(piece % CopyResources::pieces);
    }

    bool succeeds(CUresult result) { return (result_ = result) == CUDA_SUCCESS; }
    bool mark(std::size_t piece) { return succeeds(driver_.event_record(event_of(piece), stream_)); }
    bool wait_for(std::size_t piece) { return succeeds(driver_.event_synchronize(event_of(piece))); }
    [[nodiscard]] ir::Copy into_staging(std::size_t piece) const {
        return with_staged_destination(copy_, place_of(piece), offset_of(piece));
    }
    [[nodiscard]] ir::Copy out_of_staging(std::size_t piece) const {
        return with_staged_source(copy_, place_of(piece), offset_of(piece));
    }
    /// The CPU's half, and the GPU's.
    void carry(const ir::Copy& half, std::size_t piece) const {
        copy_on_host(half, offset_of(piece), size_of(piece));
    }
    bool send(const ir::Copy& half, std::size_t piece) {
        return succeeds(transfer(driver_, stream_, half, offset_of(piece), size_of(piece)).result) &&
               mark(piece);
    }

    const RealDriver& driver_ = real_driver();
    const CopyResources& resources_;
    const ir::Copy& copy_;
    CUstream stream_;
    const std::size_t piece_bytes_;
    const std::size_t count_;
    CUresult result_ = CUDA_SUCCESS;
};

}  // namespace

Answer copy_through_staging(Route& route, const ir::Copy& copy, bool is_blocking) {
    Stream* const stream = route.stream;
    // A stream that was not seen being created may be one that Sluice has lent out.
    if (stream == nullptr || stream->gpu->context != route.context ||
        (!stream->is_known && route.handle != CU_STREAM_PER_THREAD) ||
        (!is_forced() && (platform::core_count() < least_cores || spares_processor())))
        return std::nullopt;
    CopyResources* const resources = copy_resources_of(*stream->gpu);
    if (resources == nullptr) return std::nullopt;
    const std::unique_lock lock(resources->mutex, std::try_to_lock);
    if (!lock) return std::nullopt;
    const bool is_upload = copy.direction == ir::Direction::host_to_device;
    route.flush();
    // CUDA does not promise that this one waits for its stream.
    if (is_upload && !is_blocking && !stream->gpu->credits.refund_if_idle(*stream, true)) return std::nullopt;
    ++large_copies;
    Conveyor conveyor(*resources, copy, route.handle);
    return route.wait(copy.to.is_plain() ? 2 * CopyResources::pieces * entries_of_small_call : all_entries,
                      [&] {
                          const CUresult result = is_upload ? conveyor.upload() : conveyor.download();
                          // The staging may still be in use.
                          if (result != CUDA_SUCCESS) real_driver().stream_synchronize(route.handle);
                          return result;
                      });
}

}  // namespace sluice::shim
