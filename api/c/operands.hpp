// The C interface's shapes and operands, as the runtime takes them.
#pragma once

#include "guard.hpp"
#include "runtime/groups/group.hpp"
#include "runtime/libraries/libraries.hpp"
#include "runtime/memory/copies.hpp"

namespace sluice::api {

static_assert(sizeof(sluice_argument) == sizeof(runtime::Argument) &&
              offsetof(sluice_argument, size) == offsetof(runtime::Argument, size) &&
              offsetof(sluice_argument, buffer) == offsetof(runtime::Argument, buffer));
static_assert(SLUICE_VALUE_SIGNED == static_cast<int>(runtime::ValueType::signed_integer) &&
              SLUICE_VALUE_BOOL == static_cast<int>(runtime::ValueType::boolean));
static_assert(SLUICE_PARAMETER(0) == runtime::first_parameter);
static_assert(SLUICE_LAUNCH_COOPERATIVE == runtime::Extents::cooperative &&
              SLUICE_LAUNCH_AWAITS_PREVIOUS == runtime::Extents::awaits_previous);

inline runtime::Extents extents_of(const sluice_shape& shape) {
    return {std::to_array(shape.grid), std::to_array(shape.block), shape.shared_bytes,
            std::to_array(shape.cluster), shape.flags};
}

inline Expected<runtime::Arguments> arguments_of(const sluice_argument* arguments, std::uint32_t count) {
    if (count > 0) SLUICE_TRY(require(arguments, "arguments"));
    return runtime::Arguments{arguments, count};
}

inline Expected<runtime::Argument> operand_of(const sluice_argument* operand, const char* name) {
    SLUICE_TRY(require(operand, name));
    return runtime::Arguments{operand, 1}[0];
}

inline Expected<runtime::Product> product_of(const sluice_product* product) {
    SLUICE_TRY(require(product, "product"));
    SLUICE_LET(given, read_options(product));
    if (given.struct_size < sizeof given)
        return failure(Code::invalid_argument, "struct_size is ", given.struct_size,
                       ": set it to the size of the struct");
    return runtime::Product{given.precision,  given.rows,  given.columns, given.depth,
                            given.transposes, given.alpha, given.beta};
}

inline runtime::Rows rows_of(const sluice_box& box) {
    return {box.width,
            box.height,
            box.depth,
            {box.destination_pitch, box.destination_rows},
            {box.source_pitch, box.source_rows}};
}

using Drafted = Expected<runtime::Transfer>;

template <class MakeDraft>
sluice_status guard_transfer(sluice_stream stream, const char* name, sluice_ticket* ticket,
                             sluice_error* error, MakeDraft draft) noexcept {
    return guard_ticket(ticket, error, [&] { return runtime::submit_transfer(stream, name, draft); });
}

}  // namespace sluice::api
