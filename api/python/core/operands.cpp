#include "operands.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/unordered_map.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

namespace sluice::python {
namespace {

std::string repr_of(nb::handle value) { return nb::repr(value).c_str(); }

void pack_real(const Slot& slot, nb::handle number, std::uint64_t& packed) {
    const double wide = PyFloat_AsDouble(number.ptr());
    if (wide == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    const auto narrow = static_cast<float>(wide);
    if (slot.size == sizeof narrow && std::isinf(narrow) && !std::isinf(wide))
        raise(PyExc_OverflowError, slot.name + " is a float, which cannot hold " + repr_of(number));
    std::memcpy(&packed, slot.size == sizeof wide ? static_cast<const void*>(&wide) : &narrow, slot.size);
}

void pack_integer(const Slot& slot, nb::handle number, std::uint64_t& packed) {
    const std::uint64_t all_ones = UINT64_MAX >> (64 - 8 * slot.size);
    const std::uint64_t most = slot.kind == 'b' ? 1 : slot.kind == 'i' ? all_ones / 2 : all_ones;
    const std::int64_t least =
        slot.kind == 'u' || slot.kind == 'b' ? 0 : -static_cast<std::int64_t>(all_ones / 2) - 1;
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    packed = overflow > 0 ? PyLong_AsUnsignedLongLong(number.ptr()) : static_cast<std::uint64_t>(value);
    const bool fits = overflow > 0 ? PyErr_Occurred() == nullptr && packed <= most
                                   : overflow == 0 && (value < 0 ? value >= least : packed <= most);
    if (fits) return;
    raise(PyExc_OverflowError, slot.name + " holds " + std::to_string(least) + " to " + std::to_string(most) +
                                   ", not " + repr_of(number));
}

/// What does not fit becomes a size that no device accepts, rather than a small one.
std::uint32_t size_of(const char* name, nb::handle size) {
    const Py_ssize_t value = PyNumber_AsSsize_t(size.ptr(), nullptr);
    if (value == -1 && PyErr_Occurred() != nullptr)
        raise(PyExc_TypeError, std::string("the ") + name + " takes integers, not " + repr_of(size));
    return value >= 0 && value < UINT32_MAX ? static_cast<std::uint32_t>(value) : UINT32_MAX;
}

void read_extent(const char* name, nb::handle extent, std::span<std::uint32_t, 3> sizes) {
    std::ranges::fill(sizes, 1);
    if (!nb::isinstance<nb::tuple>(extent) && !nb::isinstance<nb::list>(extent)) {
        sizes[0] = size_of(name, extent);
        return;
    }
    const std::size_t count = nb::len(extent);
    if (count == 0 || count > sizes.size())
        raise(PyExc_ValueError,
              std::string("the ") + name + " has one to three sizes, not " + repr_of(extent));
    for (std::size_t axis = 0; axis != count; ++axis) sizes[axis] = size_of(name, nb::object(extent[axis]));
}

}  // namespace

void Memory::note_use(sluice_ticket ticket) {
    std::uint64_t& last = last_uses[ticket.stream];
    last = std::max(last, ticket.number);
    if (last_uses.size() < 2 * uses_when_pruned) return;
    std::erase_if(last_uses, [](const auto& use) {
        const sluice_status status = sluice_ticket_wait({use.first, use.second}, 0, nullptr);
        return status == SLUICE_OK || status == SLUICE_EXPIRED;
    });
    uses_when_pruned = last_uses.size() + 4;
}

void Slot::pack(nb::handle number, std::uint64_t& packed) const {
    const bool is_integer = nb::isinstance<nb::int_>(number);
    if (kind == 'f' || (kind == '?' && !is_integer)) {
        if (size == sizeof(float) || size == sizeof(double)) return pack_real(*this, number, packed);
    } else if (is_integer && kind != 'p' && kind != 's' && size <= sizeof packed &&
               std::has_single_bit(size)) {
        return pack_integer(*this, number, packed);
    }
    const std::string wanted = kind == 'p' ? "an array"
                               : kind == '?' || kind == 's' || kind == 'f'
                                   ? std::to_string(size) + " bytes, such as a NumPy scalar's"
                                   : "an integer";
    raise(PyExc_TypeError, name + " takes " + wanted + ", not " + repr_of(number));
}

sluice_argument argument_of(nb::handle operand) {
    if (nb::isinstance<Place>(operand)) return nb::inst_ptr<Place>(operand)->argument;
    Py_buffer view;
    if (PyObject_GetBuffer(operand.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
    const sluice_argument argument{view.buf, static_cast<std::uint64_t>(view.len), 0, 0};
    PyBuffer_Release(&view);
    return argument;
}

std::vector<sluice_argument> arguments_of(const nb::list& operands) {
    std::vector<sluice_argument> arguments;
    arguments.reserve(operands.size());
    for (const nb::handle operand : operands) arguments.push_back(argument_of(operand));
    return arguments;
}

sluice_shape shape_of(nb::handle grid, nb::handle block, std::uint32_t shared_bytes, nb::handle cluster,
                      std::uint32_t flags) {
    sluice_shape shape{{}, {}, shared_bytes, {}, flags};
    read_extent("grid", grid, shape.grid);
    read_extent("block", block, shape.block);
    if (!cluster.is_none()) read_extent("cluster", cluster, shape.cluster);
    return shape;
}

void bind_operands(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<Memory>(module, "Memory")
        .def(nb::init<Handle>())

        .def_rw("is_shared", &Memory::is_shared)
        .def_ro("last_uses", &Memory::last_uses)
        .def("note_use",
             [](Memory& memory, Handle stream, std::uint64_t number) {
                 memory.note_use({stream, number});
             })
        .def("forget_use", [](Memory& memory, Handle stream) { memory.last_uses.erase(stream); });

    nb::class_<Place>(module, "Place")
        .def("__init__",
             [](Place* place, Memory& memory, std::uint64_t offset, std::uint64_t size, nb::object dtype) {
                 new (place) Place{&memory, {nullptr, size, memory.handle, offset}, std::move(dtype)};
             });
    module.def("parameter", [](std::uint16_t index) {
        return Place{nullptr, {nullptr, 0, SLUICE_PARAMETER(index), 0}, nb::none()};
    });

    nb::class_<Slot>(module, "Slot")
        .def(nb::init<std::string, std::uint32_t, char, nb::object>(), "name"_a, "size"_a, "kind"_a,
             "dtype"_a.none())
        .def_ro("name", &Slot::name)
        .def_ro("size", &Slot::size)
        .def_ro("kind", &Slot::kind)
        .def_ro("dtype", &Slot::dtype)
        .def("pack", [](const Slot& slot, nb::handle number) {
            std::uint64_t packed = 0;
            slot.pack(number, packed);
            return nb::bytes(&packed, slot.size);
        });
    nb::class_<Kernel>(module, "Kernel").def(nb::init<Handle, std::vector<Slot>>());
}

}  // namespace sluice::python
