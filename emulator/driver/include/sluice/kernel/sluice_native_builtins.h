#pragma once

// CUDA's built-ins for a kernel source that is compiled as C++. Include "sluice_kernel.h" instead.

// Besides the vector types, this defines __global__, __device__, __constant__ and the like away.
#include <vector_functions.h>

#include <math.h>  // NOLINT(modernize-deprecated-headers): kernels call sqrtf and its kin unqualified
#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstdint>
#include <type_traits>

#include "sluice_native_module.h"

namespace sluice::native {

inline constinit Module this_module;

// The answer is the same throughout a launch, and saying so lets the compiler ask once per thread.
[[gnu::const, gnu::noinline]] inline const Launch& current_launch() { return *this_module.current_launch(); }

template <class Value>
using Operand = std::type_identity_t<Value>;

template <class Value, class Change>
Value update(Value* address, Change change) {
    const std::atomic_ref<Value> target(*address);
    Value old = target.load();
    while (!target.compare_exchange_weak(old, change(old))) {
    }
    return old;
}

}  // namespace sluice::native

inline std::uint64_t sluice_clock_ns() { return sluice::native::current_launch().clock_ns(); }

[[noreturn]] inline void sluice_fault() {
    sluice::native::current_launch().fault();
    __builtin_unreachable();
}

// A fault on any stream ends every kernel of its context, as on a GPU.
inline void sluice_pause() {
    const sluice::native::Launch& launch = sluice::native::current_launch();
    if (launch.context_lost->load()) sluice_fault();
    launch.nap();
}

// Pairs with sluice_store_release, or with the host's release store.
inline std::uint32_t sluice_load_acquire(const volatile std::uint32_t* flag) {
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

// Pairs with sluice_load_acquire, or with the host's acquire load.
inline void sluice_store_release(volatile std::uint32_t* flag, std::uint32_t value) {
    __atomic_store_n(flag, value, __ATOMIC_RELEASE);
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the names are CUDA's

// Left defined away, shared memory would silently become private to each thread.
#undef __shared__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__

#define threadIdx (::sluice::native::current_launch().thread_index)
#define blockIdx (::sluice::native::current_launch().block_index)
#define blockDim (::sluice::native::current_launch().block)
#define gridDim (::sluice::native::current_launch().grid)

// The C library's would end the process. NDEBUG is ignored, because the GPU's images are built without it.
#undef assert
#define assert(condition) ((condition) ? void() : ::sluice::native::current_launch().fail_assertion())

using std::max;
using std::min;

inline void __threadfence_system() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline void __threadfence() { __threadfence_system(); }

template <class Value>
Value atomicAdd(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).fetch_add(value);
}

template <class Value>
Value atomicSub(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).fetch_sub(value);
}

template <class Value>
Value atomicAnd(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).fetch_and(value);
}

template <class Value>
Value atomicOr(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).fetch_or(value);
}

template <class Value>
Value atomicXor(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).fetch_xor(value);
}

template <class Value>
Value atomicExch(Value* address, sluice::native::Operand<Value> value) {
    return std::atomic_ref(*address).exchange(value);
}

template <class Value>
Value atomicMin(Value* address, sluice::native::Operand<Value> value) {
    return sluice::native::update(address, [=](Value old) { return std::min(old, value); });
}

template <class Value>
Value atomicMax(Value* address, sluice::native::Operand<Value> value) {
    return sluice::native::update(address, [=](Value old) { return std::max(old, value); });
}

template <class Value>
Value atomicCAS(Value* address, sluice::native::Operand<Value> expected,
                sluice::native::Operand<Value> value) {
    std::atomic_ref(*address).compare_exchange_strong(expected, value);
    return expected;
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
