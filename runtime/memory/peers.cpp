#include "runtime/memory/transfers.hpp"

#include "workers/base/log.hpp"

namespace sluice::runtime {
namespace {

/// Without access the driver copies through the host, so only a lost device is an error.
Status enable_access(Worker& from, const Worker& to) {
    return from.with_context([&](const Driver& driver) {
        CUdevice own = 0;
        CUdevice peer = 0;
        int is_possible = 0;
        CUresult result = driver.device_get(&own, from.context().ordinal);
        if (result == CUDA_SUCCESS) result = driver.device_get(&peer, to.context().ordinal);
        if (result == CUDA_SUCCESS && own != peer) result = driver.can_access_peer(&is_possible, own, peer);
        if (result == CUDA_SUCCESS && is_possible != 0)
            result = driver.enable_peer_access(to.context().handle, 0);
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return Status{};
        Status status = driver.check(result, text("enabling access to CUDA device ", to.context().ordinal));
        log::write(log::Level::warning, status.message());
        return is_fatal(result) ? std::move(status) : Status{};
    });
}

Status introduce(Stream& stream, int peer) {
    SLUICE_LET(other, stream.client->device(peer));
    SLUICE_TRY(enable_access(*stream.device.worker, *other->worker));
    SLUICE_TRY(enable_access(*other->worker, *stream.device.worker));
    stream.device.peers.change([&](auto& peers) { peers[peer] = other->worker->context().handle; });
    return {};
}

}  // namespace

CUcontext context_of(const Attempt& attempt, const Range& range) {
    const Device& own = attempt.stream.device;
    const int device = range.buffer->device;
    return device == own.index ? own.worker->context().handle : own.peers.read(attempt.section).at(device);
}

Expected<Range> find_range_on_any_device(Attempt& attempt, Handle buffer, std::uint64_t offset,
                                         std::uint64_t size) {
    Stream& stream = attempt.stream;
    const auto* found = attempt.section.try_find<Buffer>(buffer);
    if (found == nullptr || found->is_usable_on(stream) || found->client != stream.client ||
        found->is_unregistering || found->is_lost())
        return find_range(attempt.section, stream, buffer, offset, size);
    if (!found->contains(offset, size)) return found->out_of_bounds(offset, size);
    if (!stream.device.peers.read(attempt.section).contains(found->device))
        return attempt.prepare([&stream, peer = found->device] { return introduce(stream, peer); });
    found->is_used_by_peer = true;
    return Range{found, offset};
}

}  // namespace sluice::runtime
