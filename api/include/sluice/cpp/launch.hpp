#pragma once

#include <sluice/cpp/buffer.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

/// For what each shared library must have its own copy of, because it uses that library's CUDA runtime.
#if defined(__GNUC__) && !defined(_WIN32)
#define SLUICE_PER_LIBRARY __attribute__((visibility("hidden")))
#else
#define SLUICE_PER_LIBRARY
#endif

namespace sluice {

/// The size of a grid or block: up to three integers, or a dim3.
struct Extent {
    template <std::integral X, std::integral Y = int, std::integral Z = int>
    constexpr Extent(X width, Y height = 1, Z depth = 1)
        : x(narrow(width)), y(narrow(height)), z(narrow(depth)) {}

    template <class Dim3>
    requires requires(Dim3 extent) { extent.z; }
    constexpr Extent(const Dim3& extent) : Extent(extent.x, extent.y, extent.z) {}

    std::uint32_t x, y, z;

private:
    /// What does not fit becomes a size that no device accepts, rather than a small one.
    template <class Integer>
    static constexpr std::uint32_t narrow(Integer value) {
        return std::in_range<std::uint32_t>(value) ? static_cast<std::uint32_t>(value) : UINT32_MAX;
    }
};

struct Shape {
    Extent grid;
    Extent block;
    std::uint32_t shared_bytes = 0;
    /// In blocks.
    Extent cluster{0, 0, 0};
    bool is_cooperative = false;
    /// See SLUICE_LAUNCH_AWAITS_PREVIOUS.
    bool awaits_previous = false;
};

/// In a Group, stands for this argument of Stream::submit.
struct Parameter {
    std::uint32_t index;
};

/// An argument of Stream::launch_many that differs from launch to launch. See each().
struct Each {
    sluice_argument first;
    std::uint64_t stride;
    /// How many launches it has enough for.
    std::size_t count;
};

/// The same, with the type that each launch gets.
template <class T>
struct EachOf : Each {};

namespace detail {

/// A Parameter for a value of that type, to which a number is converted.
template <class T>
struct ParameterOf : Parameter {};

template <class T>
constexpr std::uint64_t type_of() {
    if constexpr (std::same_as<T, bool>) return SLUICE_VALUE_BOOL;
    if constexpr (std::integral<T>) return std::is_signed_v<T> ? SLUICE_VALUE_SIGNED : SLUICE_VALUE_UNSIGNED;
    return std::floating_point<T> ? SLUICE_VALUE_REAL : 0;
}

template <class T>
concept View = std::derived_from<T, BufferView<typename T::element_type>>;

inline sluice_shape flatten(const Shape& shape) noexcept {
    return {{shape.grid.x, shape.grid.y, shape.grid.z},
            {shape.block.x, shape.block.y, shape.block.z},
            shape.shared_bytes,
            {shape.cluster.x, shape.cluster.y, shape.cluster.z},
            (shape.is_cooperative ? std::uint32_t{SLUICE_LAUNCH_COOPERATIVE} : 0) |
                (shape.awaits_previous ? std::uint32_t{SLUICE_LAUNCH_AWAITS_PREVIOUS} : 0)};
}

template <class T>
sluice_argument argument(const T& value) noexcept {
    if constexpr (View<T>) {
        return {nullptr, value.size_bytes(), value.handle(), value.offset_bytes()};
    } else if constexpr (std::same_as<T, Parameter>) {
        return {nullptr, 0, SLUICE_PARAMETER(value.index), 0};
    } else {
        static_assert(!std::derived_from<T, Each>, "each() is for launch_many");
        static_assert(std::is_trivially_copyable_v<T>, "a kernel argument is copied byte by byte");
        // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are arguments too
        return {&value, sizeof(T), 0, type_of<T>()};
    }
}

template <class T>
sluice_argument argument(const ParameterOf<T>& parameter) noexcept {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): as above
    return {nullptr, sizeof(T), SLUICE_PARAMETER(parameter.index), type_of<T>()};
}

/// The same, but a span, vector or array stands for its elements. Nothing else is host memory that a copy may
/// use, so other values get an offset, which a copy refuses.
template <class T>
sluice_argument operand(const T& value) noexcept {
    if constexpr (std::ranges::contiguous_range<const T>) {
        return {std::ranges::data(value), std::span(value).size_bytes(), 0, 0};
    } else {
        sluice_argument flat = argument(value);
        if (flat.value != nullptr && flat.offset == 0) flat.offset = 1;
        return flat;
    }
}

template <class T>
sluice_argument first_of(const T& value) noexcept {
    if constexpr (std::derived_from<T, Each>) {
        return value.first;
    } else {
        return argument(value);
    }
}

template <class T>
std::uint64_t stride_of([[maybe_unused]] const T& value, [[maybe_unused]] std::size_t launches) {
    if constexpr (std::derived_from<T, Each>) {
        if (value.count >= launches) return value.stride;
        const std::string message = "launch: an argument has enough for " + std::to_string(value.count) +
                                    " of " + std::to_string(launches) + " launches";
        throw Error(SLUICE_OUT_OF_BOUNDS, message.c_str());
    } else {
        return 0;
    }
}

/// Converts an argument as a call of the __global__ function would. Buffers stay buffers, to be checked.
template <class Wanted, class T>
decltype(auto) as_parameter(const T& value) {
    if constexpr (View<T>) {
        static_assert(std::is_convertible_v<typename T::element_type*, Wanted>,
                      "the buffer's elements are not what the kernel's parameter points to");
        return value;
    } else if constexpr (std::same_as<T, Parameter>) {
        return ParameterOf<Wanted>{value};
    } else {
        static_assert(std::is_convertible_v<const T&, Wanted>, "the kernel's parameter has another type");
        return static_cast<Wanted>(value);
    }
}

/// Values for each launch, converted.
template <class T>
struct ConvertedEach : Each {
    std::unique_ptr<T[]> values;  // NOLINT(modernize-avoid-c-arrays): a vector of bool is no array
};

template <class Wanted, class T>
auto as_parameter(const EachOf<T>& each) {
    static_assert(std::is_convertible_v<const T&, Wanted>, "the kernel's parameter has another type");
    if constexpr (std::same_as<T, Wanted> || std::is_pointer_v<T>) {
        return each;
    } else {
        ConvertedEach<Wanted> made{
            each, std::make_unique<Wanted[]>(each.count)};  // NOLINT(modernize-avoid-c-arrays)
        for (std::size_t index = 0; index != each.count; ++index)
            made.values[index] = static_cast<Wanted>(static_cast<const T*>(each.first.value)[index]);
        made.first = {made.values.get(), made.stride = sizeof(Wanted), 0, type_of<Wanted>()};
        return made;
    }
}

/// Defined in <sluice/cuda.hpp>, which launching a __global__ function needs.
template <class... Parameters>
struct IncludeSluiceCudaHpp;

}  // namespace detail

/// Launch i gets `values[i]`.
template <std::ranges::contiguous_range Values>
EachOf<std::ranges::range_value_t<Values>> each(const Values& values) noexcept {
    using Value = std::ranges::range_value_t<Values>;
    static_assert(std::is_trivially_copyable_v<Value>, "a kernel argument is copied byte by byte");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are arguments too
    return {{{std::ranges::data(values), sizeof(Value), 0, detail::type_of<Value>()},
             sizeof(Value),
             std::ranges::size(values)}};
}

/// Launch i gets a pointer to its own `stride` elements of the view.
template <class T>
EachOf<T*> each(const BufferView<T>& view, std::size_t stride) noexcept {
    return {{detail::argument(view), stride * sizeof(T), stride != 0 ? view.size() / stride : SIZE_MAX}};
}

}  // namespace sluice
