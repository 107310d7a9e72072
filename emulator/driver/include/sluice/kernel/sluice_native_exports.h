#pragma once

// Builds a native module's listing from the signatures of its kernels. Include "sluice_kernel.h" instead.

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "sluice_native_builtins.h"
#include "sluice_native_module.h"

#ifdef _WIN32
#define SLUICE_NATIVE_EXPORT gnu::dllexport
#else
#define SLUICE_NATIVE_EXPORT gnu::visibility("default")
#endif

extern "C" [[SLUICE_NATIVE_EXPORT, gnu::used]] inline sluice::native::Module* sluice_native_module_3() {
    return &sluice::native::this_module;
}

namespace sluice::native {

// CUDA packs arguments as the members of a struct, without padding at the end.
template <class... Arguments>
constexpr auto layout_of() {
    std::array<Parameter, sizeof...(Arguments)> layout{};
    const std::array<std::size_t, sizeof...(Arguments)> sizes{sizeof(Arguments)...};
    const std::array<std::size_t, sizeof...(Arguments)> alignments{alignof(Arguments)...};
    std::size_t end = 0;
    for (std::size_t i = 0; i != layout.size(); ++i) {
        layout[i] = {(end + alignments[i] - 1) / alignments[i] * alignments[i], sizes[i]};
        end = layout[i].offset + sizes[i];
    }
    return layout;
}

template <class Argument>
Argument unpack(const std::byte* bytes) {
    Argument argument;
    std::memcpy(&argument, bytes, sizeof(Argument));  // NOLINT(bugprone-sizeof-expression)
    return argument;
}

template <class Body>
void for_each_index(dim3 extent, uint3& index, const Body& body) {
    for (index.z = 0; index.z != extent.z; ++index.z)
        for (index.y = 0; index.y != extent.y; ++index.y)
            for (index.x = 0; index.x != extent.x; ++index.x) body();
}

template <auto function, class Signature = decltype(function)>
class KernelExport;

template <auto function, class... Arguments>
class KernelExport<function, void (*)(Arguments...)> {
public:
    explicit KernelExport(const char* name) noexcept
        : kernel_{name, layout.data(), layout.size(), run, this_module.kernels} {
        this_module.kernels = &kernel_;
    }

private:
    static constexpr auto layout = layout_of<Arguments...>();

    static void run_threads(Launch& launch, const Arguments&... arguments) {
        for_each_index(launch.grid, launch.block_index, [&] {
            for_each_index(launch.block, launch.thread_index, [&] { function(arguments...); });
        });
    }

    static void run(Launch& launch, const std::byte* packed) {
        [&]<std::size_t... i>(std::index_sequence<i...>) {
            run_threads(launch, unpack<Arguments>(packed + layout[i].offset)...);
        }
        (std::index_sequence_for<Arguments...>{});
    }

    Kernel kernel_;
};

class VariableExport {
public:
    template <class Value>
    VariableExport(const char* name, Value& value) noexcept
        : variable_{name, const_cast<void*>(static_cast<const volatile void*>(&value)), sizeof(Value),
                    this_module.variables} {
        this_module.variables = &variable_;
    }

private:
    Variable variable_;
};

}  // namespace sluice::native
