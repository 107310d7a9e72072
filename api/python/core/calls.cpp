#include "calls.hpp"

#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

extern "C" void sluice_python_take_gil(PyThreadState* state);

namespace sluice::python {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds signal_interval = std::chrono::milliseconds(50);

/// Set while this thread has let go of the lock.
thread_local PyThreadState* saved_state = nullptr;
unsigned long main_thread = 0;

bool handles_signals() { return PyThread_get_thread_ident() == main_thread; }

}  // namespace

void note_main_thread() {
    main_thread =
        nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
}

void raise(PyObject* type, const std::string& message) {
    PyErr_SetString(type, message.c_str());
    throw nb::python_error();
}

nb::object exception_for(sluice_status status, const sluice_error& error) {
    const nb::bytes message(error.message, std::strlen(error.message));
    return nb::module_::import_("sluice.errors").attr("_for_status")(status, message);
}

void check(sluice_status status, const sluice_error& error) {
    if (PyErr_Occurred() == nullptr && status != SLUICE_OK) {
        const nb::object exception = exception_for(status, error);
        PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
}

void release_gil() {
    if (saved_state == nullptr) saved_state = PyEval_SaveThread();
}

void take_gil() {
    if (saved_state != nullptr) sluice_python_take_gil(std::exchange(saved_state, nullptr));
}

std::int32_t on_stall(void* /*user*/) {
    static Clock::time_point next_look;
    if (handles_signals() && Clock::now() >= next_look) {
        next_look = Clock::now() + signal_interval;
        take_gil();
        if (PyErr_CheckSignals() != 0) return 1;
    }
    release_gil();
    return 0;
}

std::int64_t nanoseconds_of(Seconds timeout) {
    constexpr double century = 3e9;
    if (timeout && std::isnan(*timeout)) raise(PyExc_ValueError, "the timeout is not a number");
    return timeout && *timeout < century ? std::llround(std::max(*timeout, 0.0) * 1e9) : SLUICE_FOREVER;
}

sluice_status wait_patiently(Seconds timeout, const std::function<sluice_status(std::int64_t)>& wait) {
    const std::int64_t whole = nanoseconds_of(timeout);
    if (whole == 0) return wait(0);
    const Clock::time_point start = Clock::now();
    for (std::int64_t left = whole;;) {
        const bool is_sliced =
            handles_signals() && (left == SLUICE_FOREVER || left > signal_interval.count());
        release_gil();
        const sluice_status status = wait(is_sliced ? signal_interval.count() : left);
        take_gil();
        if (status != SLUICE_TIMEOUT || !is_sliced) return status;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (whole != SLUICE_FOREVER) left = std::max<std::int64_t>(whole - (Clock::now() - start).count(), 0);
    }
}

}  // namespace sluice::python
