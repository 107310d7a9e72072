#include "runtime/libraries/operand.hpp"

namespace sluice::runtime {

Expected<Operand> find_operand(const Attempt& attempt, const char* name, const Argument& place,
                               std::uint64_t size, std::uint64_t alignment) {
    if (place.buffer == 0)
        return failure(Code::invalid_argument, name, " is not in a buffer: upload it to one first");
    auto range = find_range(attempt.section, attempt.stream, place.buffer, place.offset, size);
    if (!range.ok()) return prefixed(range.status(), name, ": ");
    if (range->address() % alignment != 0) {
        return failure(Code::invalid_argument, name, ", at offset ", place.offset, ", must be aligned to ",
                       alignment, " bytes");
    }
    SLUICE_TRY(order_after_last_use(attempt.stream, *range));
    return Operand{*range, size};
}

Expected<std::uint64_t> real_bytes_of(std::int32_t precision) {
    if (precision == 0 || precision == 1) return precision == 0 ? sizeof(float) : sizeof(double);
    return failure(Code::invalid_argument, "the precision is ", precision,
                   ": give SLUICE_FLOAT32 or SLUICE_FLOAT64");
}

}  // namespace sluice::runtime
