#pragma once

#include "runtime/interop/interop.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/objects/argument.hpp"

namespace sluice::runtime {

/// What a library reads or writes: a range of a buffer that has been checked.
struct Operand {
    Range range;
    std::uint64_t size = 0;

    [[nodiscard]] void* pointer() const { return reinterpret_cast<void*>(range.address()); }
    [[nodiscard]] bool overlaps(const Operand& other) const {
        return size > 0 && other.size > 0 && range.address() < other.range.address() + other.size &&
               other.range.address() < range.address() + size;
    }
    [[nodiscard]] ir::Region on_host() const {
        return range.is_pinned() ? host_region(range.host(), size) : ir::Region{};
    }
};

Expected<Operand> find_operand(const Attempt& attempt, const char* name, const Argument& place,
                               std::uint64_t size, std::uint64_t alignment);

/// The bytes of a real number, for one of the interface's precisions.
Expected<std::uint64_t> real_bytes_of(std::int32_t precision);

}  // namespace sluice::runtime
