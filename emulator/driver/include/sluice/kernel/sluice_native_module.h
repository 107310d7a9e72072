#pragma once

// What the host driver and a native module know about each other.

#include <vector_types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sluice::native {

// The launch that the calling thread is running. The driver fills in the shape, and the module steps the
// indices.
struct Launch {
    dim3 grid;
    dim3 block;
    uint3 block_index{};
    uint3 thread_index{};
    const std::atomic<bool>* context_lost = nullptr;
    // The driver does these, so that a module needs no C++ run-time library. On Windows each would carry its
    // own, which cannot be unloaded cleanly.
    void (*fault)() = nullptr;           // unwinds out of the launch
    void (*fail_assertion)() = nullptr;  // likewise
    void (*nap)() = nullptr;
    std::uint64_t (*clock_ns)() = nullptr;
};

struct Parameter {
    std::size_t offset;
    std::size_t size;
};

struct Kernel {
    const char* name;
    const Parameter* parameters;
    std::size_t parameter_count;
    // Runs every thread of the launch on packed arguments.
    void (*run)(Launch& launch, const std::byte* arguments);
    const Kernel* next;
};

struct Variable {
    const char* name;
    void* address;
    std::size_t size;
    const Variable* next;
};

struct Module {
    const Kernel* kernels = nullptr;
    const Variable* variables = nullptr;
    // Set by the driver. A thread_local here would cost every loaded copy a block in every stream's thread.
    const Launch* (*current_launch)() = nullptr;
};

// The one symbol that a module exports, a `Module* ()`. Its number changes with the structs above.
inline constexpr const char* module_symbol = "sluice_native_module_3";

}  // namespace sluice::native
