#include "runtime/submit/launch.hpp"

#include <cstring>

namespace sluice::runtime {
// A launch's caller pays for every call, so the parts of one are inlined into it.
namespace {

/// The usual sizes become single moves.
void copy_value(std::byte* destination, const void* value, std::size_t size) {
    if (size == 4) {
        std::memcpy(destination, value, 4);
    } else if (size == 8) {
        std::memcpy(destination, value, 8);
    } else {
        std::memcpy(destination, value, size);
    }
}

[[gnu::always_inline]] inline Status check_fit(const Kernel& kernel, const Stream& stream,
                                               std::size_t count) {
    if (kernel.client != stream.client)
        return failure(Code::invalid_handle, "the kernel belongs to another client");
    if (kernel.device != stream.device.index) {
        return failure(Code::wrong_device, "the kernel is loaded on device ", kernel.device,
                       ", but the stream is on device ", stream.device.index);
    }
    if (count == kernel.layout.parameters.size()) return {};
    return failure(Code::invalid_argument, count, " arguments were given, but the kernel takes ",
                   kernel.layout.parameters.size());
}

[[gnu::always_inline]] inline Status pack(const Attempt& attempt, const ir::Kernel& layout,
                                          Arguments arguments, std::byte* packed) {
    for (std::size_t index = 0; index < layout.parameters.size(); ++index) {
        const ir::Parameter parameter = layout.parameters[index];
        Argument argument = arguments[index];
        ir::Address address = 0;
        if (argument.buffer != 0) {
            auto range = find_range(attempt.section, attempt.stream, argument.buffer, argument.offset, 0);
            if (!range.ok()) [[unlikely]]
                return prefixed(range.status(), "argument ", index, ": ");
            SLUICE_TRY(order_after_last_use(attempt.stream, *range));
            address = range->address();
            argument.value = &address;
            argument.size = sizeof address;
        }
        if (argument.value == nullptr) {
            return failure(Code::invalid_argument, "argument ", index,
                           " is null: it has neither a value nor a buffer");
        }
        if (argument.size != parameter.size) {
            return failure(Code::invalid_argument, "argument ", index, " has a size of ", argument.size,
                           " bytes, but the kernel takes ", parameter.size);
        }
        copy_value(packed + parameter.offset, argument.value, parameter.size);
    }
    return {};
}

/// `draft` holds a new ir::Launch.
[[gnu::always_inline]] inline Status capture(Attempt& attempt, const Kernel& kernel, const Extents& extents,
                                             Arguments arguments, Draft& draft) {
    SLUICE_TRY(check_fit(kernel, attempt.stream, arguments.count));
    SLUICE_TRY(check_extents(attempt, kernel, extents));
    const Piece piece = attempt.stream.timeline->prepare_launch(*std::get_if<ir::Launch>(&draft.command),
                                                                kernel.layout, shape_of(extents));
    if (piece.data == nullptr) return lacks_room();
    Status packed = pack(attempt, kernel.layout, arguments, piece.data);
    if (packed.ok()) [[likely]] {
        draft.attachment = piece.chunk;
    } else if (piece) {
        piece.chunk->release();
    }
    return packed;
}

[[gnu::always_inline]] inline Status capture(Attempt& attempt, Handle kernel, const Extents& extents,
                                             Arguments arguments, Draft& draft) {
    SLUICE_LET(found, attempt.section.find<Kernel>(kernel));
    Status captured = capture(attempt, *found, extents, arguments, draft);
    if (captured.ok() || captured.code() == Code::full) [[likely]]
        return captured;
    return prefixed(captured, "launch of ", found->layout.name, ": ");
}

}  // namespace

[[gnu::hot, gnu::flatten]] Expected<Ticket> launch(Handle stream, Handle kernel, const Extents& extents,
                                                   Arguments arguments) {
    return submit(stream, "launch", [&](Attempt& attempt) -> Taken {
        Draft draft{ir::Command(std::in_place_type<ir::Launch>)};
        SLUICE_TRY(capture(attempt, kernel, extents, arguments, draft));
        return attempt.stream.timeline->try_submit_or_release(draft);
    });
}

Expected<Draft> draft_launch(Attempt& attempt, Handle kernel, const Extents& extents, Arguments arguments) {
    Draft draft{ir::Command(std::in_place_type<ir::Launch>)};
    SLUICE_TRY(capture(attempt, kernel, extents, arguments, draft));
    return draft;
}

Status check_kernel(const Kernel& kernel, const Stream& stream, std::size_t argument_count) {
    return check_fit(kernel, stream, argument_count);
}

Status pack_arguments(const Attempt& attempt, const ir::Kernel& layout, Arguments arguments,
                      std::byte* packed) {
    return pack(attempt, layout, arguments, packed);
}

}  // namespace sluice::runtime
