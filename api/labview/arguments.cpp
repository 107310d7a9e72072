#include "calls.hpp"

#include <cstring>

namespace sluice::labview {
namespace {

constexpr std::size_t elements_each = SLUICE_LV_ELEMENTS_PER_ARGUMENT;

/// An argument's first element. The base makes stray numbers unlikely to pass for one; a value's adds its
/// size.
constexpr std::uint64_t value_tag = 0x5c00'0000'0000'0000;
constexpr std::uint64_t buffer_tag = value_tag + 16;
constexpr std::uint64_t parameter_tag = value_tag + 17;

Expected<std::size_t> count_of(const std::uint64_t* array, std::int32_t length) {
    SLUICE_LET(elements, array_of(array, length, "arguments"));
    if (elements.size() % elements_each == 0) return elements.size() / elements_each;
    return failure(Code::invalid_argument, "the array of arguments has ", length, " elements: it needs ",
                   elements_each, " for each");
}

std::int32_t put(std::uint64_t* array, std::int32_t length, std::int32_t index,
                 std::array<std::uint64_t, elements_each> argument) {
    return node_call(0, [&] {
        SLUICE_LET(count, count_of(array, length));
        if (index < 0 || static_cast<std::size_t>(index) >= count)
            return failure(Code::out_of_bounds, "there is no argument ", index, ": the array has room for ",
                           count);
        std::ranges::copy(argument, array + static_cast<std::size_t>(index) * elements_each);
        return Status{};
    });
}

template <class T>
std::int32_t put_value(std::uint64_t* array, std::int32_t length, std::int32_t index, T value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return put(array, length, index,
               {value_tag + sizeof value, bits,
                std::is_floating_point_v<T> ? SLUICE_VALUE_REAL
                : std::is_signed_v<T>       ? SLUICE_VALUE_SIGNED
                                            : SLUICE_VALUE_UNSIGNED});
}

}  // namespace

Expected<std::vector<sluice_argument>> read_arguments(const std::uint64_t* array, std::int32_t length,
                                                      Parameters parameters) {
    SLUICE_LET(count, count_of(array, length));
    std::vector<sluice_argument> arguments(count);
    for (std::size_t index = 0; index < count; ++index, array += elements_each) {
        if (array[0] > value_tag && array[0] <= value_tag + sizeof(std::uint64_t)) {
            arguments[index] = {&array[1], array[0] - value_tag, 0, array[2]};
        } else if (array[0] == buffer_tag) {
            if (array[1] == 0 || array[1] >= SLUICE_PARAMETER(0))
                return prefixed(runtime::ReadSection::explain(array[1], runtime::Kind::buffer), "argument ",
                                index, ": ");
            arguments[index] = {nullptr, 0, array[1], array[2]};
        } else if (array[0] != parameter_tag) {
            return failure(Code::invalid_argument, "argument ", index, " has not been set");
        } else if (parameters == Parameters::allowed) {
            arguments[index].buffer =
                SLUICE_PARAMETER(first_user_parameter + static_cast<std::uint16_t>(array[1]));
        } else {
            return failure(Code::invalid_argument, "argument ", index,
                           " is a parameter, which only a frame's launch may have");
        }
    }
    return arguments;
}

}  // namespace sluice::labview

using namespace sluice::labview;

#define SLUICE_LV_PUT(suffix, Type)                                                                  \
    int32_t sluice_lv_put_##suffix(uint64_t* arguments, int32_t length, int32_t index, Type value) { \
        return put_value(arguments, length, index, value);                                           \
    }
SLUICE_LV_ARRAY_TYPES(SLUICE_LV_PUT)
SLUICE_LV_PUT(i8, int8_t)
SLUICE_LV_PUT(i64, int64_t)
SLUICE_LV_PUT(u64, uint64_t)

int32_t sluice_lv_put_buffer(uint64_t* arguments, int32_t length, int32_t index, uint64_t buffer,
                             uint64_t offset) {
    return put(arguments, length, index, {buffer_tag, buffer, offset});
}

int32_t sluice_lv_put_parameter(uint64_t* arguments, int32_t length, int32_t index, uint16_t parameter) {
    return put(arguments, length, index, {parameter_tag, parameter, 0});
}
