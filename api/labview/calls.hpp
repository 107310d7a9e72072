// What every LabVIEW function does around its work, most of which is a call of the C interface.
#pragma once

#include <sluice/sluice.h>
#include <sluice/sluice_labview.h>
#include <vector>

#include "c/guard.hpp"
#include "runtime/objects/buffer.hpp"
#include "workers/base/platform/process.hpp"

/// X(suffix, type) for each type of array.
#define SLUICE_LV_ARRAY_TYPES(X) \
    X(u8, uint8_t)               \
    X(i16, int16_t) X(u16, uint16_t) X(i32, int32_t) X(u32, uint32_t) X(f32, float) X(f64, double)

namespace sluice::labview {

using api::make_handle;
using runtime::Handle;

/// Keeps the message for sluice_lv_message, and gives the status as LabVIEW's code.
std::int32_t note_failure(Handle subject, sluice_status status, const char* message) noexcept;

template <class Work>
std::int32_t node_call(Handle subject, Work work) noexcept {
    sluice_error error;
    const sluice_status status = api::guard(&error, work);
    return status == SLUICE_OK ? 0 : note_failure(subject, status, error.message);
}

/// Calls a function of sluice.h.
template <class Function, class... Arguments>
Status call(Function function, Arguments... arguments) {
    sluice_error error;
    const sluice_status status = function(arguments..., &error);
    return status == SLUICE_OK ? Status{} : Status(static_cast<Code>(status), error.message);
}

/// A string that may hold a path.
inline std::string path_text(const char* text) { return platform::to_utf8(text != nullptr ? text : ""); }

/// LabVIEW passes an empty array as null.
template <class T>
Expected<std::span<T>> array_of(T* elements, std::int32_t count, const char* name) {
    if (count < 0) return failure(Code::invalid_argument, "the size of ", name, " is negative: ", count);
    if (count > 0) SLUICE_TRY(api::require(elements, name));
    return std::span(elements, static_cast<std::size_t>(count));
}

/// An array of any type, not yet checked. `Byte` is const for an input.
template <class Byte>
class Array {
public:
    template <class T>
    Array(T* elements, std::int32_t count)
        : start_(reinterpret_cast<Byte*>(elements)), count_(count), element_size_(sizeof(T)) {}

    [[nodiscard]] Expected<std::span<Byte>> bytes() const {
        SLUICE_LET(checked, array_of(start_, count_, "array"));
        return std::span(start_, checked.size() * element_size_);
    }

private:
    Byte* start_;
    std::int32_t count_;
    std::size_t element_size_;
};

using InputArray = Array<const std::byte>;
using OutputArray = Array<std::byte>;

/// An output that the caller may leave out.
inline void store(std::uint64_t* output, std::uint64_t value) {
    if (output != nullptr) *output = value;
}

// LabVIEW carries kernel arguments in an array of numbers that the sluice_lv_put functions fill.
/// A group's first parameter is a frame's input, and the user's follow.
inline constexpr std::uint32_t first_user_parameter = 1;

inline sluice_argument start_of(Handle buffer) { return {nullptr, 0, buffer, 0}; }

/// A buffer as an operand. It is checked now, where the mistake is made, and again at each submit.
inline Expected<sluice_argument> place_in(Handle buffer, std::uint64_t offset = 0, std::uint64_t bytes = 0) {
    SLUICE_LET(held, runtime::hold<runtime::Buffer>(buffer));
    if (!held->contains(offset, bytes)) return held->out_of_bounds(offset, bytes);
    return sluice_argument{nullptr, bytes, buffer, offset};
}

inline const runtime::Kind frame_kind = runtime::add_kind("frame");
Status close_frame(Handle handle);

enum class Parameters { refused, allowed };

/// The values point into the array.
Expected<std::vector<sluice_argument>> read_arguments(const std::uint64_t* array, std::int32_t length,
                                                      Parameters parameters);

}  // namespace sluice::labview
