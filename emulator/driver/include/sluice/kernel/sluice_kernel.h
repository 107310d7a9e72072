#pragma once

// Lets one kernel source build both for a GPU, with nvcc, and for the host driver, with the C++ compiler:
//
//     extern "C" __global__ void scale(float* x, float factor, unsigned count) { ... }
//     SLUICE_EXPORT_KERNEL(scale);
//
//     __constant__ float weights[4];
//     SLUICE_EXPORT_VARIABLE(weights);
//
// The host driver runs a launch's threads one after another, so there is no shared memory, barrier or warp
// intrinsic, and a thread must not wait for another of the same launch. Both builds have:
//
//     sluice_clock_ns()                   a clock in nanoseconds
//     sluice_pause()                      for the body of a spin loop
//     sluice_load_acquire(flag)           read, and
//     sluice_store_release(flag, value)   write a 32-bit flag that is shared with the host or another stream
//     sluice_fault()                      lose the context with CUDA_ERROR_ILLEGAL_ADDRESS
//     assert(condition)                   or with CUDA_ERROR_ASSERT; include no <cassert> after this header

#include <cassert>
#include <cstdint>

#ifdef __CUDACC__

#define SLUICE_EXPORT_KERNEL(name)
#define SLUICE_EXPORT_VARIABLE(name)

__device__ inline std::uint64_t sluice_clock_ns() {
    std::uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ inline void sluice_pause() { __nanosleep(200); }

__device__ inline std::uint32_t sluice_load_acquire(const volatile std::uint32_t* flag) {
    std::uint32_t value;
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value;
}

__device__ inline void sluice_store_release(volatile std::uint32_t* flag, std::uint32_t value) {
    asm volatile("st.release.sys.u32 [%0], %1;" : : "l"(flag), "r"(value) : "memory");
}

__device__ inline void sluice_fault() { asm volatile("st.global.u32 [%0], 0;" : : "l"(8ULL) : "memory"); }

#else

#include "sluice_native_builtins.h"
#include "sluice_native_exports.h"

#define SLUICE_EXPORT_KERNEL(name) \
    static const ::sluice::native::KernelExport<name> sluice_export_##name{#name};
#define SLUICE_EXPORT_VARIABLE(name) \
    static const ::sluice::native::VariableExport sluice_export_##name{#name, name};

#endif
