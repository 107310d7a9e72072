#include "runtime/submit/launch.hpp"

namespace sluice::runtime {
namespace {

/// Turns a place in a buffer into a value, which is kept in `address`.
Status resolve_argument(const Attempt& attempt, const Kernel& kernel, std::size_t index, Argument& argument,
                        ir::Address& address) {
    const std::uint32_t size = kernel.layout.parameters[index].size;
    const bool is_real = argument.buffer == 0 && argument.type() == ValueType::real;
    const bool is_typed = argument.buffer != 0 || argument.type() > ValueType::other;
    if (is_typed && kernel.kinds[index] == (is_real ? NumberKind::integer : NumberKind::real)) [[unlikely]] {
        return failure(Code::invalid_argument, "argument ", index,
                       is_real                ? " is a floating-point number"
                       : argument.buffer != 0 ? " is a buffer"
                                              : " is an integer",
                       ", but the kernel takes ",
                       is_real                 ? "an integer or a pointer"
                       : size == sizeof(float) ? "a float"
                                               : "a double");
    }
    if (argument.buffer != 0) {
        auto range = find_range(attempt.section, attempt.stream, argument.buffer, argument.offset, 0);
        if (!range.ok()) [[unlikely]]
            return prefixed(range.status(), "argument ", index, ": ");
        SLUICE_TRY(order_after_last_use(attempt.stream, *range));
        address = range->address();
        argument = {&address, sizeof address};
    }
    if (argument.value == nullptr)
        return failure(Code::invalid_argument, "argument ", index,
                       " is null: it has neither a value nor a buffer");
    if (argument.size == size) return {};
    return failure(Code::invalid_argument, "argument ", index, " has a size of ", argument.size,
                   " bytes, but the kernel takes ", size);
}

Status capture_launch(Attempt& attempt, const Kernel& kernel, const Extents& extents, Arguments arguments,
                      Draft& draft) {
    SLUICE_TRY(check_kernel(kernel, attempt.stream, arguments.count));
    SLUICE_TRY(check_extents(attempt, kernel, extents));
    CheckedValues values{attempt, kernel, arguments};
    if (attempt.stream.timeline->draft_launch(draft, kernel.layout, shape_of(kernel, extents),
                                              std::ref(values))) [[likely]]
        return {};
    return values.status.ok() ? lacks_room() : std::move(values.status);
}

}  // namespace

const void* CheckedValues::operator()(std::size_t index) {
    Argument argument = arguments[index];
    Status resolved = resolve_argument(attempt, kernel, index, argument, address);
    if (resolved.ok()) [[likely]]
        return argument.value;
    status = std::move(resolved);
    return nullptr;
}

Status check_kernel(const Kernel& kernel, const Stream& stream, std::size_t argument_count) {
    if (kernel.client != stream.client)
        return failure(Code::invalid_handle, "the kernel belongs to another client");
    if (kernel.device != stream.device.index) {
        return failure(Code::wrong_device, "the kernel is loaded on device ", kernel.device,
                       ", but the stream is on device ", stream.device.index);
    }
    if (argument_count == kernel.layout.parameters.size()) return {};
    return failure(Code::invalid_argument, argument_count, " arguments were given, but the kernel takes ",
                   kernel.layout.parameters.size());
}

Status draft_launch(Attempt& attempt, Handle kernel, const Extents& extents, Arguments arguments,
                    Draft& draft) {
    SLUICE_LET(found, attempt.section.find<Kernel>(kernel));
    Status captured = capture_launch(attempt, *found, extents, arguments, draft);
    if (captured.ok() || captured.code() == Code::full) [[likely]]
        return captured;
    return prefixed(captured, "launch of ", found->layout.name, ": ");
}

[[gnu::hot, gnu::flatten]] Expected<Ticket> launch(Handle stream, Handle kernel, const Extents& extents,
                                                   Arguments arguments) {
    return submit(stream, "launch", [&](Attempt& attempt) -> Taken {
        Draft draft;
        SLUICE_TRY(draft_launch(attempt, kernel, extents, arguments, draft));
        return attempt.stream.timeline->try_submit_or_release(draft);
    });
}

}  // namespace sluice::runtime
