#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

#include "context.hpp"

namespace sluice::host {

// A range that a device can reach. Addressing is unified: a device pointer is the host's pointer to the same
// bytes.
struct Allocation {
    enum class Kind { device, variable, pinned, registered };

    struct Free {
#ifdef _WIN32
        void operator()(std::byte* bytes) const { _aligned_free(bytes); }
#else
        void operator()(std::byte* bytes) const { std::free(bytes); }
#endif
    };
    using Storage = std::unique_ptr<std::byte, Free>;

    [[nodiscard]] bool on_host() const { return kind == Kind::pinned || kind == Kind::registered; }

    Context* context;
    Kind kind;
    CUdeviceptr begin;
    std::size_t size;
    Storage storage{};  // empty where the bytes are a module's or the caller's
};

// Copies keep hold of their allocations, because a free waits only for the device that owns the memory.
using SharedAllocation = std::shared_ptr<const Allocation>;

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void* pointer_to(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void add_allocation(Allocation allocation);

// Any allocation that shares a byte with the range, or null.
SharedAllocation overlapping_allocation(CUdeviceptr begin, std::size_t size);

// The allocation that holds the whole range; there must be one.
SharedAllocation enclosing_allocation(CUdeviceptr begin, std::size_t size);

// Forgets the allocation of this kind that starts here; there must be one.
SharedAllocation take_allocation(CUdeviceptr begin, Allocation::Kind kind,
                                 CUresult otherwise = CUDA_ERROR_INVALID_VALUE);
std::vector<SharedAllocation> take_allocations_of(const Context& context);

}  // namespace sluice::host
