#include <algorithm>
#include <atomic>
#include <cstdint>

#include "allocations.hpp"
#include "capture.hpp"
#include "transfer.hpp"

using namespace sluice::host;

namespace {

CUresult copy(CUdeviceptr to, Side to_side, CUdeviceptr from, Side from_side, std::size_t size,
              CUstream handle, Returns returns) {
    return entry([&](Lock& lock) {
        const auto stream = stream_in(current_context_for_work(lock), handle);
        if (size != 0) submit_transfer(lock, stream, {{to, to_side}, {from, from_side}, {size}}, returns);
    });
}

// One end of a CUDA_MEMCPY3D.
struct Pitched {
    // Where the box starts. A pitch or a height may be left zero only if nothing is found by it.
    [[nodiscard]] Place place_of(const Box& box) const {
        const bool one_slice = box.depth == 1 && z == 0;
        const bool one_row = one_slice && box.height == 1 && y == 0;
        require(pitch <= limits::pitch &&
                (pitch == 0 ? one_row : box.width <= pitch && x <= pitch - box.width));
        require(height == 0 ? one_slice : box.height <= height && y <= height - box.height);

        Place place{type == CU_MEMORYTYPE_HOST ? address_of(host) : device, side(), pitch};
        place.slice_pitch = offset_in(place, 0, height, 0);
        const std::size_t offset = offset_in(place, x, y, z);
        require(place.address != 0 && offset <= SIZE_MAX - place.address);
        // An offset must not carry the box out of its allocation and into another.
        if (overlapping_allocation(place.address, 1)) enclosing_allocation(place.address, offset + 1);
        place.address += offset;
        return place;
    }

    // There are no arrays.
    [[nodiscard]] Side side() const {
        if (type == CU_MEMORYTYPE_UNIFIED) return Side::either;
        require(type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE);
        return type == CU_MEMORYTYPE_HOST ? Side::host : Side::device;
    }

    CUmemorytype type;
    const void* host;
    CUdeviceptr device;
    std::size_t x, y, z;
    std::size_t pitch, height;
};

// Takes a CUDA_MEMCPY3D or a CUDA_MEMCPY3D_PEER.
template <class Request>
CUresult copy_box(const Request* request, CUstream handle, Returns returns = Returns::when_safe) {
    return entry([&](Lock& lock) {
        const auto stream = stream_in(current_context_for_work(lock), handle);
        const Request& asked = required(request);
        require(asked.srcLOD == 0 && asked.dstLOD == 0);
        const Box box{asked.WidthInBytes, asked.Height, asked.Depth};
        if (box.width == 0 || box.height == 0 || box.depth == 0) return;
        const Pitched to{asked.dstMemoryType, asked.dstHost, asked.dstDevice, asked.dstXInBytes,
                         asked.dstY,          asked.dstZ,    asked.dstPitch,  asked.dstHeight};
        const Pitched from{asked.srcMemoryType, asked.srcHost, asked.srcDevice, asked.srcXInBytes,
                           asked.srcY,          asked.srcZ,    asked.srcPitch,  asked.srcHeight};
        submit_transfer(lock, stream, {to.place_of(box), from.place_of(box), box}, returns);
    });
}

CUresult copy_slice(const CUDA_MEMCPY2D* request, CUstream stream, Returns returns) {
    if (request == nullptr) return CUDA_ERROR_INVALID_VALUE;
    CUDA_MEMCPY3D box{};
    box.srcMemoryType = request->srcMemoryType;
    box.srcHost = request->srcHost;
    box.srcDevice = request->srcDevice;
    box.srcXInBytes = request->srcXInBytes;
    box.srcY = request->srcY;
    box.srcPitch = request->srcPitch;
    box.dstMemoryType = request->dstMemoryType;
    box.dstHost = request->dstHost;
    box.dstDevice = request->dstDevice;
    box.dstXInBytes = request->dstXInBytes;
    box.dstY = request->dstY;
    box.dstPitch = request->dstPitch;
    box.WidthInBytes = request->WidthInBytes;
    box.Height = request->Height;
    box.Depth = 1;
    const bool is_within =
        box.srcMemoryType == CU_MEMORYTYPE_DEVICE && box.dstMemoryType == CU_MEMORYTYPE_DEVICE;
    return copy_box(&box, stream, is_within ? Returns::when_safe : returns);
}

// Each end of a peer copy is memory of the context that is named with it.
CUresult check_owners(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context) {
    return entry([&](Lock&) {
        require(enclosing_allocation(to, 1)->context->handle() == to_context &&
                enclosing_allocation(from, 1)->context->handle() == from_context);
    });
}

// Submits `write`, which is given the first of `count` aligned values.
template <class Value, class Write>
CUresult write_values(CUdeviceptr address, std::size_t count, CUstream handle, Write write) {
    return entry([&](Lock& lock) {
        const auto stream = stream_in(current_context_for_work(lock), handle);
        if (count == 0) return;
        require(address % sizeof(Value) == 0 && count <= SIZE_MAX / sizeof(Value));
        submit_or_capture(lock, stream,
                          {[address, write, held = enclosing_allocation(address, count * sizeof(Value))] {
                              write(static_cast<Value*>(pointer_to(address)));
                              return true;
                          }});
    });
}

// By doubling, which runs at memcpy's speed; at -O2, GCC 12 leaves a loop of stores unvectorised.
template <class Value>
void repeat(Value* first, std::size_t count, Value value) {
    *first = value;
    for (std::size_t done = 1; done < count; done *= 2)
        std::copy_n(first, std::min(done, count - done), first + done);
}

template <class Value>
CUresult fill(CUdeviceptr address, Value value, std::size_t count, CUstream stream) {
    return write_values<Value>(address, count, stream, [=](Value* first) { repeat(first, count, value); });
}

}  // namespace

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    return copy(to, Side::either, from, Side::either, size, stream, Returns::when_safe);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
    return copy(to, Side::device, address_of(from), Side::host, size, stream, Returns::when_safe);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream stream) {
    return copy(address_of(to), Side::host, from, Side::device, size, stream, Returns::when_safe);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    return copy(to, Side::device, from, Side::device, size, stream, Returns::when_safe);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           std::size_t size, CUstream stream) {
    const CUresult checked = check_owners(to, to_context, from, from_context);
    return checked != CUDA_SUCCESS ? checked : cuMemcpyDtoDAsync(to, from, size, stream);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* request) {
    return copy_slice(request, nullptr, Returns::when_done);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* request, CUstream stream) {
    return copy_slice(request, stream, Returns::when_safe);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* request, CUstream stream) {
    if (request && (request->reserved0 || request->reserved1)) return CUDA_ERROR_INVALID_VALUE;
    return copy_box(request, stream);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* request, CUstream stream) {
    if (!request) return CUDA_ERROR_INVALID_VALUE;
    const CUresult checked =
        check_owners(request->dstDevice, request->dstContext, request->srcDevice, request->srcContext);
    return checked != CUDA_SUCCESS ? checked : copy_box(request, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t size) {
    return copy(to, Side::device, address_of(from), Side::host, size, nullptr, Returns::when_done);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t size) {
    return copy(address_of(to), Side::host, from, Side::device, size, nullptr, Returns::when_done);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    return cuMemcpyDtoDAsync(to, from, size, nullptr);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, std::size_t count) {
    return fill(address, value, count, nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t count, CUstream stream) {
    return fill(address, value, count, stream);
}

CUresult cuMemsetD16Async(CUdeviceptr address, unsigned short value, std::size_t count, CUstream stream) {
    return fill(address, value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, std::size_t count, CUstream stream) {
    return fill(address, value, count, stream);
}

CUresult cuMemsetD2D32Async(CUdeviceptr address, std::size_t pitch, unsigned value, std::size_t width,
                            std::size_t height, CUstream stream) {
    if (pitch % sizeof value != 0 || width > pitch / sizeof value) return CUDA_ERROR_INVALID_VALUE;
    const std::size_t step = pitch / sizeof value;
    return write_values<unsigned>(address, width * height == 0 ? 0 : (height - 1) * step + width, stream,
                                  [=](unsigned* first) {
                                      for (std::size_t row = 0; row != height; ++row)
                                          std::fill_n(first + row * step, width, value);
                                  });
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
    if ((flags & ~unsigned{CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER}) != 0) return CUDA_ERROR_INVALID_VALUE;
    return write_values<cuuint64_t>(address, 1, stream, [=](cuuint64_t* word) {
        // Pairs with the acquire load of whoever polls the word.
        std::atomic_ref(*word).store(value, std::memory_order_release);
    });
}
