// How each of the driver's functions is treated. What is not listed goes direct: a drain, then the real call.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "call.hpp"
#include "workers/device/worker.hpp"

namespace sluice::shim {

/// One version of a function: the first CUDA that has it, and the name that it is exported by.
struct Signature {
    int version = 0;
    std::string_view exported = {};
};

struct Row {
    /// A name, in which a * at either end stands for any text.
    std::string_view pattern;
    Hook hook;
    /// Without one, the hook reads no more than leading arguments that all versions share.
    Signature signature = {};
    Shortcut shortcut = Shortcut::never;
    std::uint8_t stream_argument = 0;

    [[nodiscard]] bool matches(std::string_view name) const;
};

template <auto Function>
[[gnu::hot]] Answer typed(Call& call) {
    return call.apply(Function);
}

/// For a function that can be queued.
template <auto Function>
constexpr Row queued(std::string_view name, Signature signature, std::uint8_t stream_argument) {
    return {name, typed<Function>, signature, Shortcut::extends_run_on_stream, stream_argument};
}

extern const std::span<const Row> launch_rows, copy_rows, fill_rows, event_rows, kernel_rows, module_rows,
    lifetime_rows, dispatch_rows, allocation_rows, sharing_rows;

/// By the site's name. `has` tells whether the function is of that version.
Hook choose_hook(Site& site, const std::function<bool(const Signature&)>& has);
/// Call it once, when the real driver is open.
sluice_dispatch_type start_dispatching(const sluice_front& front);

Answer go_direct(Call& call);

void forget_chosen_context(CUcontext context);
void forget_events();

/// Prints the report when the process exits, if one is wanted by then. The sites must never be destroyed.
void report_at_exit(std::span<const Site> sites);

/// Has the report count what this worker does, even if it is stopped before the exit.
void include_in_report(const std::shared_ptr<Worker>& worker);

}  // namespace sluice::shim
