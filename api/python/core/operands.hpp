// What a command is given: places in buffers, host memory, numbers and shapes.
#pragma once

#include <unordered_map>
#include <vector>

#include "calls.hpp"

namespace sluice::python {

/// The part of an allocation that a launch needs. The interpreter's lock guards it.
struct Memory {
    explicit Memory(Handle buffer) : handle(buffer) {}

    void note_use(sluice_ticket ticket);

    Handle handle;
    /// Set while other libraries may be using it, so that each command needs ordering against them.
    bool is_shared = false;
    /// The latest command of each stream that has been given it. Those that have succeeded may be left out.
    std::unordered_map<Handle, std::uint64_t> last_uses;
    std::size_t uses_when_pruned = 4;
};

/// A range of some memory, or a group's parameter.
struct Place {
    /// Null for a parameter. Whoever makes a place keeps it alive.
    Memory* memory = nullptr;
    sluice_argument argument{};
    nb::object dtype;
};

/// What a kernel's parameter takes.
struct Slot {
    /// Writes a Python int or float as the kernel wants it. `name` is for messages.
    void pack(nb::handle number, std::uint64_t& packed) const;

    std::string name;
    std::uint32_t size = 0;
    /// As NumPy's dtype.kind, or 'n' for an integer of either sign, 'p' for a pointer, 's' for what is no
    /// number, and '?' for anything.
    char kind = '?';
    /// Of a pointer's elements, or None.
    nb::object dtype;
};

struct Kernel {
    Handle handle = 0;
    std::vector<Slot> slots;
};

/// A Place, or any contiguous host memory, which the caller keeps alive.
sluice_argument argument_of(nb::handle operand);
std::vector<sluice_argument> arguments_of(const nb::list& operands);

/// Each extent is an integer or up to three; `cluster` may be None.
sluice_shape shape_of(nb::handle grid, nb::handle block, std::uint32_t shared_bytes, nb::handle cluster,
                      std::uint32_t flags);

}  // namespace sluice::python
