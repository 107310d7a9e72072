#pragma once

#include <cstring>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// `size` bytes of host memory at `value`, or if `buffer` is set, a place in that buffer.
struct Argument {
    const void* value = nullptr;
    std::uint64_t size = 0;
    Handle buffer = 0;
    std::uint64_t offset = 0;
};

/// The C interface's array of arguments, whose type has the same layout.
struct Arguments {
    const void* bytes = nullptr;
    std::size_t count = 0;

    Argument operator[](std::size_t index) const {
        Argument argument;
        std::memcpy(&argument, static_cast<const std::byte*>(bytes) + index * sizeof argument,
                    sizeof argument);
        return argument;
    }
};

}  // namespace sluice::runtime
