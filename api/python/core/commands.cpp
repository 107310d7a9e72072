// Each command twice: submitted to a stream, which gives its number, and added to a group.
#include <algorithm>
#include <array>
#include <span>

#include "operands.hpp"

namespace sluice::python {
namespace {

/// Capturing more takes longer than getting the interpreter's lock back usually does.
constexpr std::uint64_t most_captured_with_gil = std::uint64_t{256} << 10U;

template <Gil Lock = Gil::kept, class Function, class... Arguments>
std::uint64_t submit(Function function, Arguments... arguments) {
    return get<sluice_ticket, Lock>(function, arguments...).number;
}

std::uint32_t count_of(const std::vector<sluice_argument>& arguments) {
    return static_cast<std::uint32_t>(arguments.size());
}

/// Before a call that may capture these.
void release_gil_if_large(std::span<const sluice_argument> operands) {
    const auto is_large = [](const sluice_argument& each) {
        return each.buffer == 0 && each.size > most_captured_with_gil;
    };
    if (std::ranges::any_of(operands, is_large)) release_gil();
}

/// The usual launch, of Python's own numbers and of buffers that need no ordering. Gives 0 for any other.
std::uint64_t try_launch(Handle stream, const Kernel& kernel, nb::handle grid, nb::handle block,
                         std::uint32_t shared_bytes, nb::handle cluster, std::uint32_t flags,
                         const nb::tuple& given) {
    constexpr std::size_t most = 32;
    const std::size_t count = given.size();
    if (count != kernel.slots.size() || count > most) return 0;
    std::array<sluice_argument, most> arguments;
    std::array<std::uint64_t, most> numbers;
    std::array<Memory*, most> used;
    std::size_t used_count = 0;
    for (std::size_t index = 0; index != count; ++index) {
        const nb::handle value = given[index];
        const Slot& slot = kernel.slots[index];
        if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
            slot.pack(value, numbers[index]);
            arguments[index] = {&numbers[index], slot.size, 0, 0};
            continue;
        }
        if (!nb::isinstance<Place>(value) || !nb::inst_ready(value)) return 0;
        const Place& place = *nb::inst_ptr<Place>(value);
        const bool suits = slot.dtype.is_none() ? slot.kind == 'p' || slot.kind == '?' || slot.kind == 'n'
                                                : slot.dtype.is(place.dtype);
        if (!suits || place.memory == nullptr || place.memory->is_shared) return 0;
        arguments[index] = place.argument;
        used[used_count++] = place.memory;
    }
    const sluice_shape shape = shape_of(grid, block, shared_bytes, cluster, flags);
    const auto ticket = get<sluice_ticket>(sluice_launch, stream, kernel.handle, &shape, arguments.data(),
                                           static_cast<std::uint32_t>(count));
    for (Memory* memory : std::span(used).first(used_count)) memory->note_use(ticket);
    return ticket.number;
}

std::uint64_t copy(Handle stream, const sluice_argument& to, const sluice_argument& from) {
    if (to.size != from.size) raise(PyExc_ValueError, "the sides of the copy differ in size");
    release_gil_if_large({&from, 1});
    if (from.buffer == 0) return submit(sluice_upload, stream, to.buffer, to.offset, from.value, from.size);
    if (to.buffer == 0)
        return submit(sluice_download, stream, const_cast<void*>(to.value), from.buffer, from.offset,
                      from.size);
    return submit(sluice_copy, stream, to.buffer, to.offset, from.buffer, from.offset, from.size);
}

/// The usual upload or download, whose sides are known to match. Gives 0 if the buffer needs ordering, or the
/// array will not do as it is.
std::uint64_t try_transfer(Handle stream, const Place& place, nb::handle array, bool is_download) {
    if (place.memory == nullptr || place.memory->is_shared) return 0;
    Py_buffer view;
    if (PyObject_GetBuffer(array.ptr(), &view, is_download ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0)
        return PyErr_Clear(), 0;
    const sluice_argument host{view.buf, static_cast<std::uint64_t>(view.len), 0, 0};
    PyBuffer_Release(&view);
    const std::uint64_t number =
        is_download ? copy(stream, host, place.argument) : copy(stream, place.argument, host);
    place.memory->note_use({stream, number});
    return number;
}

sluice_product product_of(const nb::tuple& given) {
    const auto size = [&](std::size_t index) { return nb::cast<std::uint32_t>(given[index]); };
    return {sizeof(sluice_product),     nb::cast<std::int32_t>(given[0]), size(1), size(2), size(3), size(4),
            nb::cast<double>(given[5]), nb::cast<double>(given[6])};
}

void bind_submits(nb::module_& module) {
    using namespace nb::literals;
    module.def("try_launch", try_launch, "stream"_a, "kernel"_a, "grid"_a, "block"_a, "shared"_a,
               "cluster"_a.none(), "flags"_a, "arguments"_a);
    module.def("launch",
               [](Handle stream, const Kernel& kernel, const sluice_shape& shape, const nb::list& operands) {
                   const auto list = arguments_of(operands);
                   return submit(sluice_launch, stream, kernel.handle, &shape, list.data(), count_of(list));
               });
    module.def("try_transfer", try_transfer);
    module.def("copy", [](Handle stream, const nb::list& operands) {
        const auto list = arguments_of(operands);
        return copy(stream, list.at(0), list.at(1));
    });
    module.def("fill", [](Handle stream, const nb::list& operands) {
        const auto list = arguments_of(operands);
        return submit(sluice_fill, stream, list.at(0).buffer, list[0].offset, list[0].size, list.at(1).value,
                      static_cast<std::uint32_t>(list[1].size));
    });
    module.def("fft", [](Handle stream, Handle plan, const nb::list& operands) {
        const auto list = arguments_of(operands);
        return submit(sluice_fft_run, stream, plan, &list.at(0), &list.at(1));
    });
    module.def("gemm", [](Handle stream, const nb::tuple& given, const nb::list& operands) {
        const sluice_product product = product_of(given);
        const auto list = arguments_of(operands);
        // The first one loads cuBLAS.
        return submit<Gil::released>(sluice_gemm, stream, &product, &list.at(0), &list.at(1), &list.at(2));
    });
    module.def("publish", [](Handle stream, Handle ring, const nb::list& operands) {
        const auto list = arguments_of(operands);
        release_gil_if_large(list);
        return submit(sluice_ring_publish, stream, ring, list.data(), count_of(list));
    });
    module.def("submit", [](Handle stream, Handle group, const nb::list& operands) {
        const auto list = arguments_of(operands);
        release_gil_if_large(list);
        return submit(sluice_group_submit, stream, group, list.data(), count_of(list));
    });
    module.def("mark", [](Handle stream) { return submit(sluice_stream_mark, stream); });
    module.def("timestamp", [](Handle stream) { return submit(sluice_stream_timestamp, stream); });
    module.def("clear", [](Handle stream) { return submit(sluice_stream_clear, stream); });
    module.def("wait_for", [](Handle stream, Handle other, std::uint64_t number) {
        return submit(sluice_stream_wait_for, stream, sluice_ticket{other, number});
    });
}

void bind_steps(nb::module_& module) {
    module.def("add_launch",
               [](Handle group, const Kernel& kernel, const sluice_shape& shape, const nb::list& operands) {
                   const auto list = arguments_of(operands);
                   call(sluice_group_launch, group, kernel.handle, &shape, list.data(), count_of(list));
               });
    module.def("add_copy", [](Handle group, const nb::list& operands) {
        const auto list = arguments_of(operands);
        call(sluice_group_copy, group, &list.at(0), &list.at(1), nullptr);
    });
    module.def("add_fill", [](Handle group, const nb::list& operands) {
        const auto list = arguments_of(operands);
        call(sluice_group_fill, group, &list.at(0), &list.at(1));
    });
    module.def("add_fft", [](Handle group, Handle plan, const nb::list& operands) {
        const auto list = arguments_of(operands);
        call(sluice_group_fft, group, plan, &list.at(0), &list.at(1));
    });
    module.def("add_gemm", [](Handle group, const nb::tuple& given, const nb::list& operands) {
        const sluice_product product = product_of(given);
        const auto list = arguments_of(operands);
        call<Gil::released>(sluice_group_gemm, group, &product, &list.at(0), &list.at(1), &list.at(2));
    });
    module.def("add_publish", [](Handle group, Handle ring, const nb::list& operands) {
        const auto list = arguments_of(operands);
        call(sluice_group_publish, group, ring, list.data(), count_of(list));
    });
}

}  // namespace

void bind_commands(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<sluice_shape>(module, "Shape")
        .def(nb::new_(&shape_of), "grid"_a, "block"_a, "shared"_a, "cluster"_a.none(), "flags"_a);
    bind_submits(module);
    bind_steps(module);
}

}  // namespace sluice::python
