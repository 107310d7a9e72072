// Calls of the C interface from Python: the interpreter's lock, Ctrl-C, and statuses as exceptions.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <sluice/sluice.h>

#include <functional>
#include <optional>
#include <string>

namespace sluice::python {

namespace nb = nanobind;

using Handle = std::uint64_t;
/// None has no limit.
using Seconds = std::optional<double>;

void bind_objects(nb::module_& module);
void bind_operands(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_waits(nb::module_& module);
void bind_dlpack(nb::module_& module);

[[noreturn]] void raise(PyObject* type, const std::string& message);
/// An instance of the status's class in sluice.errors.
nb::object exception_for(sluice_status status, const sluice_error& error);
/// Also raises what a signal's handler has raised meanwhile.
void check(sluice_status status, const sluice_error& error);

/// A thread that lets go of the interpreter's lock may wait milliseconds to get it back, so a brief call
/// keeps it unless it stalls.
enum class Gil { kept, released };

void release_gil();
/// Unless the thread has it.
void take_gil();
/// For sluice_stream_options.
std::int32_t on_stall(void* user);

template <Gil Lock = Gil::kept, class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
    sluice_error error;
    if (Lock == Gil::released) release_gil();
    const sluice_status status = function(arguments..., &error);
    take_gil();
    if (status != SLUICE_OK) check(status, error);
}

/// For a function whose last parameter before the error is its output.
template <class Output, Gil Lock = Gil::kept, class Function, class... Arguments>
Output get(Function function, Arguments... arguments) {
    Output output{};
    if constexpr (requires { output.struct_size; }) output.struct_size = sizeof output;
    call<Lock>(function, arguments..., &output);
    return output;
}

std::int64_t nanoseconds_of(Seconds timeout);

/// Calls `wait(nanoseconds)` without the lock, until it gives anything but a timeout or the time is up. On
/// the thread that handles signals it does so in slices, and raises what a handler raises.
sluice_status wait_patiently(Seconds timeout, const std::function<sluice_status(std::int64_t)>& wait);
void note_main_thread();

}  // namespace sluice::python
