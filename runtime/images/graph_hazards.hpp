// Kernels that would give another result in a graph: a node keeps one %gridid however often it runs, and CUDA
// leaves texture and surface references in graphs undefined. The driver cannot be asked, so their code is
// read.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "runtime/images/image_formats.hpp"

namespace sluice::runtime {

using KernelNames = std::set<std::string, std::less<>>;

/// `image` is PTX, a cubin, or any number of fatbins, of which the code for that architecture (90 for sm_90)
/// is read. Code that cannot be read has none.
KernelNames kernels_unfit_for_graphs(Bytes image, int architecture);

/// From now on, any kernel that is loaded with one of these names. True if one is new.
bool keep_out_of_graphs(KernelNames names);
bool is_kept_out_of_graphs(std::string_view name);

/// Does both. Compressed code is copied and left to a helper thread, since a library's takes tens of
/// milliseconds.
void examine_soon(Bytes image, int architecture);
/// Runs `then` once all that is done: at once, or on that thread.
void when_examined(std::function<void()> then);
bool is_all_examined();

/// Does both for the device code of the program or library that holds this __global__ function, once.
void examine_library_of(const void* function, int architecture);
/// Another may be loaded where one has been.
void forget_examined_libraries();

}  // namespace sluice::runtime
