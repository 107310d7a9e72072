// sluice._core: the C interface, with handles as integers. The classes that users see are in Python.
#include "calls.hpp"

NB_MODULE(_core, module) {  // NOLINT: the names are nanobind's
    using namespace sluice::python;
    // Daemon threads, and other libraries' arrays, may hold objects to the end.
    nb::set_leak_warnings(false);
    note_main_thread();
    bind_objects(module);
    bind_operands(module);
    bind_commands(module);
    bind_waits(module);
    bind_dlpack(module);
}
