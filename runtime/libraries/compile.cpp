#include "runtime/images/graph_hazards.hpp"
#include "runtime/libraries/libraries.hpp"

#include <filesystem>

#include "runtime/images/image.hpp"
#include "runtime/images/image_formats.hpp"
#include "runtime/images/symbols.hpp"
#include "runtime/libraries/compiler.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/objects/client.hpp"
#include "runtime/objects/module.hpp"
#include "workers/base/platform/output_file.hpp"

namespace sluice::runtime {
namespace {

/// For headers such as <cuda_fp16.h>, where a toolkit is installed.
std::vector<std::string> toolkit_headers() {
    for (const std::string& toolkit : toolkit_folders()) {
        auto folder = native_path(toolkit + "/include");
        if (std::error_code error; folder.ok() && std::filesystem::is_directory(*folder, error))
            return {toolkit + "/include", toolkit + "/include/cccl"};
    }
    return {};
}

/// All that it takes to compile a source, again too.
struct Recipe {
    std::string source;
    /// Empty for source that is in no file.
    std::string path;
    CompilerOptions options;

    [[nodiscard]] Sources gather() const {
        return gather_sources(source, folder_of(path), options.include_folders);
    }

    Expected<Compiled> compile(const Sources& sources, const std::string& instance, std::string& log) const {
        SLUICE_LET(compiled,
                   run_nvrtc(sources, path.empty() ? "source.cu" : path, options.words, instance, log));
        // Loading examines the image, but machine code may be too old to be read.
        if (!compiled.cubin.empty()) note_findings(examine_image(std::as_bytes(std::span(compiled.ptx)), 0));
        return std::move(compiled);
    }
};

Expected<Recipe> make_recipe(std::string_view saved, const std::string& path, std::string_view given,
                             const Context& context) {
    if (saved.size() > most_source_bytes)
        return failure(Code::invalid_module, "the source has ", saved.size(), " bytes, and the limit is ",
                       most_source_bytes);
    SLUICE_LET(source, text_for_nvrtc(saved));
    if (source.empty()) return failure(Code::invalid_module, "the source is empty");
    SLUICE_LET(options, parse_compiler_options(given));
    if (!options.names_architecture) {
        SLUICE_LET(architecture, architecture_option(context.driver->architecture_of(context.ordinal)));
        options.words.push_back(architecture);
    }
    for (const std::string& folder : options.include_folders)
        options.words.push_back("--include-path=" + folder);
    for (const std::string& folder : toolkit_headers()) options.words.push_back("--include-path=" + folder);
    // Last, so that it hides nothing that nvcc would find.
    if (!path.empty())
        options.words.push_back("--include-path=" + options.include_folders.emplace_back(folder_of(path)));
    return Recipe{std::move(source), path, std::move(options)};
}

Expected<Instance> instantiate(const Recipe& recipe, std::size_t digest, const std::string& name) {
    const Sources sources = recipe.gather();
    if (sources.digest != digest)
        return failure(Code::not_found,
                       "a header has changed since the module was compiled: compile it again");
    std::string log;
    SLUICE_LET(compiled, recipe.compile(sources, name, log));
    Instance instance{compiled.mangled_name, compiled.image(), {}};
    for (const std::string_view variable : ptx_variables(compiled.ptx)) {
        const auto users = ptx_kernels_using(compiled.ptx, variable);
        if (std::ranges::find(users, instance.mangled_name) == users.end()) continue;
        instance.variable = variable;
        break;
    }
    return instance;
}

Expected<Handle> compile_and_load(Handle client, int device, std::string_view saved, const std::string& path,
                                  std::string_view given, std::string& log) {
    SLUICE_LET(owner, hold_device(client, device));
    const Context& context = owner.device->worker->context();
    SLUICE_LET(recipe, make_recipe(saved, path, given, context));
    const Sources sources = recipe.gather();
    SLUICE_LET(compiled, recipe.compile(sources, {}, log));
    if (context.driver->is_host) {
        return failure(
            Code::wrong_device,
            "the source compiles, but the host device runs only native modules: use a GPU, or load "
            "the module that sluice_add_kernels builds");
    }
    return load_module(
        client, device, std::as_bytes(std::span(compiled.image())),
        [kept = std::move(recipe), digest = sources.digest](const std::string& name) {
            return instantiate(kept, digest, name);
        },
        compiled.ptx);
}

}  // namespace

Expected<Handle> compile_module(Handle client, int device, std::span<const std::byte> source,
                                std::string_view options, std::string& log) {
    return compile_and_load(client, device, as_text(source), "", options, log);
}

Expected<Handle> compile_module_file(Handle client, int device, const std::string& path,
                                     std::string_view options, std::string& log) {
    SLUICE_TRY(hold_device(client, device).status());
    SLUICE_LET(source, read_file(path, most_source_bytes));
    auto handle =
        compile_and_load(client, device, as_text(source), platform::absolute_path(path), options, log);
    if (handle.ok()) return handle;
    return prefixed(handle.status(), path, ": ");
}

}  // namespace sluice::runtime
