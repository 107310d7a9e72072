#include "context.hpp"

using namespace sluice::host;

namespace {

// Devices are linked in pairs, so that a test finds both a peer and a device that is none.
bool are_peers(const Context& one, const Context& other) { return (one.device() ^ other.device()) == 1; }

}  // namespace

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
    return entry(
        [&](Lock&) { required(can_access) = are_peers(context_of(device), context_of(peer)) ? 1 : 0; });
}

// Remembered only: copies need no peer access, and what a kernel touches cannot be checked.
CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    return entry([&](Lock&) {
        Context& context = current_context();
        const Context& peer = context_of(handle);
        require(peer.active && &peer != &context, CUDA_ERROR_INVALID_CONTEXT);
        require(flags == 0);
        require(are_peers(context, peer), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        require(context.accessible_peers.insert(&peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    });
}
