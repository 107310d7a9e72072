#include <algorithm>
#include <cstring>
#include <span>
#ifndef _WIN32
#include <sys/mman.h>
#endif

#include "allocations.hpp"
#include "capture.hpp"

using namespace sluice::host;

namespace {

constexpr std::size_t device_alignment = 512;
constexpr std::size_t page_size = 4096;

// With overcommit an absurd request would succeed, where pinning it could not.
constexpr std::size_t largest_pinned = std::size_t{16} << 30;

// Fresh memory is not zero on a GPU either. Only its start is poisoned, so a large allocation stays untouched
// pages.
constexpr int poison = 0xcd;
constexpr std::size_t poisoned_bytes = std::size_t{2} << 20;

#ifndef _WIN32
// The heap may hand out what a freed block held, which a GPU's large blocks never show.
void forget_last_owner(std::span<std::byte> block) {
    const std::size_t head = (page_size - address_of(block.data()) % page_size) % page_size;
    const std::size_t whole_pages = (block.size() - head) / page_size * page_size;
    madvise(block.data() + head, whole_pages, MADV_DONTNEED);
    std::ranges::fill(block.subspan(head + whole_pages), std::byte{});
}
#endif

Allocation allocate(Lock& lock, Allocation::Kind kind, std::size_t size, std::size_t alignment) {
    Allocation::Storage storage = lock.outside([&] {
#ifdef _WIN32
        void* bytes = _aligned_malloc(size, alignment);
        require(bytes != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
#else
        void* bytes = nullptr;
        require(posix_memalign(&bytes, alignment, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
        if (size > poisoned_bytes) forget_last_owner({static_cast<std::byte*>(bytes), size});
#endif
        std::memset(bytes, poison, std::min(size, poisoned_bytes));
        return Allocation::Storage(static_cast<std::byte*>(bytes));
    });
    const CUdeviceptr begin = address_of(storage.get());
    return {&current_context(), kind, begin, size, std::move(storage)};
}

CUresult release(CUdeviceptr begin, Allocation::Kind kind, CUresult if_unknown) {
    return entry([&](Lock& lock) {
        current_context();
        require_unsafe_calls_allowed();
        if (begin == 0 && kind != Allocation::Kind::registered) return;
        SharedAllocation allocation = take_allocation(begin, kind, if_unknown);
        Context& owner = *allocation->context;
        if (kind == Allocation::Kind::device) owner.memory_used -= allocation->size;
        owner.quiesce(lock);
        lock.outside([&] { allocation.reset(); });
    });
}

// CUDA describes a pointer that it does not know, here a null allocation, with zeros and no device.
void describe(const Allocation* allocation, CUpointer_attribute attribute, void* value) {
    require(value != nullptr);
    const auto answer = [&](auto known) { std::memcpy(value, &known, sizeof known); };
    switch (attribute) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            if (!allocation) return answer(0U);
            return answer(allocation->on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            return answer(0U);
        case CU_POINTER_ATTRIBUTE_MAPPED:
            return answer(allocation != nullptr);
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            return answer(allocation ? allocation->context->device() : CU_DEVICE_INVALID);
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            return answer(address_of(allocation ? allocation->context->handle() : nullptr));
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            return answer(allocation ? allocation->begin : 0);
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
            return answer(allocation ? allocation->size : 0);
        default:
            throw Error{CUDA_ERROR_NOT_SUPPORTED};
    }
}

}  // namespace

CUresult cuMemGetInfo(std::size_t* available, std::size_t* total) {
    return entry([&](Lock&) {
        const Context& context = current_context();
        if (available) *available = limits::device_memory - context.memory_used;
        if (total) *total = limits::device_memory;
    });
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
    return entry([&](Lock& lock) {
        Context& context = current_context();
        require_unsafe_calls_allowed();
        require(address != nullptr && size > 0);
        const auto require_room = [&] {
            require(size <= limits::device_memory - context.memory_used, CUDA_ERROR_OUT_OF_MEMORY);
        };
        require_room();
        Allocation allocation = allocate(lock, Allocation::Kind::device, size, device_alignment);
        require_room();  // another thread may have taken it while the lock was free
        *address = allocation.begin;
        add_allocation(std::move(allocation));
        context.memory_used += size;
    });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                         unsigned /*element_bytes*/) {
    constexpr std::size_t alignment = 512;
    if (pitch == nullptr || width > limits::pitch || height > limits::pitch) return CUDA_ERROR_INVALID_VALUE;
    *pitch = (width + alignment - 1) / alignment * alignment;
    return cuMemAlloc(address, *pitch * height);
}

CUresult cuMemFree(CUdeviceptr address) {
    return release(address, Allocation::Kind::device, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned flags) {
    return entry([&](Lock& lock) {
        constexpr unsigned known =
            CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
        current_context();
        require_unsafe_calls_allowed();
        require(pointer != nullptr && size > 0 && (flags & ~known) == 0);
        require(size <= largest_pinned, CUDA_ERROR_OUT_OF_MEMORY);
        Allocation allocation = allocate(lock, Allocation::Kind::pinned, size, page_size);
        *pointer = allocation.storage.get();
        add_allocation(std::move(allocation));
    });
}

CUresult cuMemAllocHost(void** pointer, std::size_t size) { return cuMemHostAlloc(pointer, size, 0); }

CUresult cuMemFreeHost(void* pointer) {
    return release(address_of(pointer), Allocation::Kind::pinned, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostRegister(void* pointer, std::size_t size, unsigned flags) {
    return entry([&](Lock&) {
        constexpr unsigned known =
            CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY;
        Context& context = current_context();
        require_unsafe_calls_allowed();
        require(pointer != nullptr && size > 0 && (flags & ~known) == 0);
        if (const auto taken = overlapping_allocation(address_of(pointer), size)) {
            const bool registered = taken->kind == Allocation::Kind::registered;
            throw Error{registered ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE};
        }
        add_allocation({&context, Allocation::Kind::registered, address_of(pointer), size});
    });
}

CUresult cuMemHostUnregister(void* pointer) {
    return release(address_of(pointer), Allocation::Kind::registered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
    return entry([&](Lock&) {
        current_context();
        require(flags == 0 && enclosing_allocation(address_of(pointer), 1)->on_host());
        required(address) = address_of(pointer);
    });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
    return entry([&](Lock&) {
        require(attributes != nullptr && values != nullptr);
        const auto allocation = address == ~CUdeviceptr{0} ? nullptr : overlapping_allocation(address, 1);
        for (unsigned i = 0; i != count; ++i) describe(allocation.get(), attributes[i], values[i]);
    });
}
