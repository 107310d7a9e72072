// Kernels that would give another result in a graph: a node keeps one %gridid however often it runs, and CUDA
// leaves texture and surface references in graphs undefined. The driver cannot be asked, so their code is
// read, and a kernel whose code has not been stays out of graphs too.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "runtime/images/image_formats.hpp"

namespace sluice::runtime {

using KernelNames = std::set<std::string, std::less<>>;

struct Findings {
    /// The hashes of all the kernels' names, of which a library has megabytes.
    std::vector<std::size_t> read;
    KernelNames unfit;
};

/// `image` is PTX, a cubin, or any number of fatbins, of which the code for that architecture (90 for sm_90)
/// is read, if it can be.
Findings examine_image(Bytes image, int architecture);

/// They hold from now on, for any kernel that is loaded with one of those names. True if an unfit one is new.
bool note_findings(Findings findings);
/// Also sets `kernels_may_print` if the kernel's code is unknown. The host device's needs no reading.
bool is_fit_for_graphs(std::string_view name, bool is_on_host = false);

/// Examines, and notes the findings. Compressed code is copied and left to a helper thread, since a library's
/// takes tens of milliseconds.
void examine_soon(Bytes image, int architecture);
/// Runs `then` once all that is done: at once, or on that thread.
void when_examined(std::function<void()> then);
bool is_all_examined();

/// The same at once, for the device code of the program or library that holds this __global__ function, once.
void examine_library_of(const void* function, int architecture);
/// Another may be loaded where one has been.
void forget_examined_libraries();

}  // namespace sluice::runtime
