#pragma once

#include <cstring>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// What a value's offset says of it, as in sluice.h.
enum class ValueType : std::uint8_t { bytes, other, signed_integer, unsigned_integer, real, boolean };

/// `size` bytes of host memory at `value`, or if `buffer` is set, a place in that buffer.
struct Argument {
    const void* value = nullptr;
    std::uint64_t size = 0;
    Handle buffer = 0;
    std::uint64_t offset = 0;

    [[nodiscard]] ValueType type() const {
        return offset <= static_cast<std::uint64_t>(ValueType::boolean) ? static_cast<ValueType>(offset)
                                                                        : ValueType::bytes;
    }
};

/// Converts a number as C++ would to the type and size of `wanted`, and keeps the result in `room`. Anything
/// else stays as it is.
Argument converted(const Argument& given, const Argument& wanted, std::uint64_t& room);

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
