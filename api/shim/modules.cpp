// Reads the code that the application loads, to learn which kernels must stay out of graphs.
#include "kernels.hpp"
#include "runtime/images/graph_hazards.hpp"
#include "runtime/images/image.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

using runtime::Bytes;
using runtime::field;

/// The driver is given no size, and has accepted the image, so its headers can be believed.
Bytes extent_of(const void* image) {
    // The CUDA runtime passes this, which points to the fatbin.
    constexpr std::uint32_t wrapper_magic = 0x466243b1;
    const Bytes unbounded(static_cast<const std::byte*>(image), runtime::most_image_bytes);
    switch (field<std::uint32_t>(unbounded, 0)) {
        case wrapper_magic:
            return extent_of(reinterpret_cast<const void*>(field<std::uint64_t>(unbounded, 8)));
        case runtime::fatbin_magic:
            return runtime::part_of(unbounded, 0, runtime::fatbin_size(unbounded));
        case runtime::elf_magic:
            return unbounded;
        default:
            return unbounded.first(std::strlen(static_cast<const char*>(image)));
    }
}

/// A library is loaded for every device.
void examine(Bytes image) try {
    int devices = 0;
    real_driver().device_count(&devices);
    std::set<int> architectures;
    for (int ordinal = 0; ordinal < devices; ++ordinal)
        architectures.insert(real_driver().architecture_of(ordinal));
    for (const int architecture : architectures) runtime::examine_soon(image, architecture);
} catch (const std::exception&) {
    // The load has succeeded.
    kernels_may_print = true;
}

Answer load_module(Call& call, void* /*loaded*/, const void* image) {
    go_direct(call);
    const CUresult result = call.forward();
    if (result == CUDA_SUCCESS) examine(extent_of(image));
    return result;
}

Answer load_module_file(Call& call, void* /*loaded*/, const char* path) {
    go_direct(call);
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS) return result;
    auto image = runtime::read_image_file(path);
    if (image.ok()) examine(*image);
    if (!image.ok()) kernels_may_print = true;
    return result;
}

/// The runtimes that had texture references load their modules through the driver's private tables, unseen.
Answer find_texture(Call& call, void* /*found*/, CUmodule module) {
    go_direct(call);
    const CUresult result = call.forward();
    unsigned count = 0;
    if (result != CUDA_SUCCESS || real_driver().module_function_count(&count, module) != CUDA_SUCCESS)
        return result;
    std::vector<CUfunction> functions(count);
    real_driver().module_functions(functions.data(), count, module);
    runtime::KernelNames names;
    for (CUfunction function : functions) names.insert(name_of(function));
    if (runtime::note_findings({.read = {}, .unfit = std::move(names)})) forget_kernels();
    return result;
}

constexpr Row module_table[] = {
    {"cuModuleLoad", typed<load_module_file>},   {"cuLibraryLoadFromFile", typed<load_module_file>},
    {"cuModuleLoadData*", typed<load_module>},   {"cuModuleLoadFatBinary", typed<load_module>},
    {"cuLibraryLoadData", typed<load_module>},   {"cuModuleGetTexRef", typed<find_texture>},
    {"cuModuleGetSurfRef", typed<find_texture>},
};

}  // namespace

constinit const std::span<const Row> module_rows = module_table;

}  // namespace sluice::shim
