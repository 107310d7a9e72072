#include "runtime/libraries/compile.hpp"

#include <algorithm>
#include <filesystem>

#include "runtime/client.hpp"
#include "runtime/image.hpp"
#include "runtime/libraries/includes.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/libraries/source_text.hpp"
#include "runtime/module.hpp"

namespace sluice::runtime {
namespace {

struct Nvrtc {
    static constexpr LibraryKind kind{"NVRTC",
                                      "nvrtc",
                                      &Settings::nvrtc,
                                      {"libnvrtc.so.12", "libnvrtc.so.13"},
                                      {"nvrtc64_120_0.dll", "nvrtc64_130_0.dll"},
                                      false};

    struct Program;
    enum class Result { success, no_memory, invalid_option = 5, compilation = 6, no_builtins = 7 };

    /// Something that a program holds after compiling.
    struct Output {
        Result (*size)(Program*, std::size_t*);
        Result (*copy)(Program*, char*);

        [[nodiscard]] std::string of(Program* program) const {
            std::size_t bytes = 0;
            if (size(program, &bytes) != Result::success || bytes == 0) return {};
            std::string contents(bytes, '\0');
            return copy(program, contents.data()) == Result::success ? contents : std::string();
        }
    };

    void fill(OpenedLibrary& library) {
        library.find(version, "nvrtcVersion");
        library.find(describe, "nvrtcGetErrorString");
        library.find(architecture_count, "nvrtcGetNumSupportedArchs");
        library.find(architectures, "nvrtcGetSupportedArchs");
        library.find(destroy, "nvrtcDestroyProgram");
        library.find(compile, "nvrtcCompileProgram");
        library.find(log.size, "nvrtcGetProgramLogSize");
        library.find(log.copy, "nvrtcGetProgramLog");
        library.find(cubin.size, "nvrtcGetCUBINSize");
        library.find(cubin.copy, "nvrtcGetCUBIN");
        library.find(ptx.size, "nvrtcGetPTXSize");
        library.find(ptx.copy, "nvrtcGetPTX");
        library.find(create, "nvrtcCreateProgram");
        // NVRTC asks for its other half by name, which finds it only on the search path, or already loaded.
        int major = 0;
        int minor = 0;
        if (library.missing != nullptr || version(&major, &minor) != Result::success) return;
        std::ignore = platform::Library::open(
            folder_of(library.path) + (is_windows ? text("nvrtc-builtins64_", major, minor, ".dll")
                                                  : text("libnvrtc-builtins.so.", major, ".", minor)));
    }

    Result (*version)(int* major, int* minor);
    const char* (*describe)(Result);
    Result (*architecture_count)(int*);
    Result (*architectures)(int*);
    Result (*create)(Program**, const char* source, const char* name, int header_count,
                     const char* const* headers, const char* const* header_names);
    Result (*destroy)(Program**);
    Result (*compile)(Program*, int option_count, const char* const* options);
    Output log;
    Output cubin;
    Output ptx;
};

struct CompilerOptions {
    std::vector<std::string> words;
    std::vector<std::string> include_folders;
    bool names_architecture = false;
};

std::string_view trimmed(std::string_view line, std::string_view unwanted) {
    line.remove_prefix(std::min(line.find_first_not_of(unwanted), line.size()));
    return line.substr(0, line.find_last_not_of(unwanted) + 1);
}

Expected<CompilerOptions> parse_compiler_options(std::string_view given) {
    SLUICE_LET(lines, decode_text(std::as_bytes(std::span(given))));
    CompilerOptions options;
    for (std::string_view rest = lines; !rest.empty();) {
        const std::size_t length = std::min(rest.find('\n'), rest.size());
        const std::string_view line = trimmed(rest.substr(0, length), " \t");
        rest.remove_prefix(std::min(length + 1, rest.size()));
        options.names_architecture |= line.starts_with("-arch") || line.starts_with("--gpu-architecture");
        constexpr std::string_view long_form = "--include-path";
        if (line.starts_with("-I") || line.starts_with(long_form)) {
            const std::string_view folder = line.substr(line.starts_with("-I") ? 2 : long_form.size());
            options.include_folders.emplace_back(
                trimmed(folder.substr(folder.starts_with('=') ? 1 : 0), " \t\""));
        } else if (!line.empty()) {
            options.words.emplace_back(line);
        }
    }
    return options;
}

/// The device's own, for a cubin; or if NVRTC is older than the device, the nearest PTX.
Expected<std::string> architecture_option(const Nvrtc& nvrtc, const Context& context) {
    const int wanted =
        10 * context.driver->attribute(context.ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        context.driver->attribute(context.ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    int count = 0;
    nvrtc.architecture_count(&count);
    std::vector<int> known(static_cast<std::size_t>(count));
    nvrtc.architectures(known.data());
    int nearest = 0;
    for (const int architecture : known)
        nearest = architecture <= wanted ? std::max(nearest, architecture) : nearest;
    if (nearest != 0) return text("--gpu-architecture=", nearest == wanted ? "sm_" : "compute_", nearest);
    return failure(Code::no_library, "this NVRTC is too new for the device's sm_", wanted,
                   ": give an older one's path in the setting nvrtc");
}

/// For headers such as <cuda_fp16.h>, where a toolkit is installed.
void add_toolkit_headers(std::vector<std::string>& words) {
    for (const std::string& toolkit : toolkit_folders()) {
        auto folder = native_path(toolkit + "/include");
        if (std::error_code error; !folder.ok() || !std::filesystem::is_directory(*folder, error)) continue;
        words.push_back(text("--include-path=", toolkit, "/include"));
        words.push_back(text("--include-path=", toolkit, "/include/cccl"));
        return;
    }
}

Status explain_compiling(const Nvrtc& nvrtc, Nvrtc::Result result, std::string_view log) {
    // Warnings before the first error could fill the message.
    const std::size_t first_error = std::min(log.find(" error: "), log.find(" error #"));
    if (first_error != std::string_view::npos) log.remove_prefix(log.rfind('\n', first_error) + 1);
    log = trimmed(log, " \n");
    switch (result) {
        case Nvrtc::Result::compilation:
            return failure(Code::invalid_module, "the source does not compile: ", log);
        case Nvrtc::Result::invalid_option:
            return failure(Code::invalid_argument,
                           "NVRTC refuses the options, which go one to a line: ", log);
        case Nvrtc::Result::no_builtins:
            return failure(Code::no_library, "NVRTC needs its nvrtc-builtins library beside it: ", log);
        default:
            return failure(result == Nvrtc::Result::no_memory ? Code::no_memory : Code::invalid_module,
                           "compiling failed with ", nvrtc.describe(result), ": ", log);
    }
}

/// Gives the module's image.
Expected<std::string> run_nvrtc(const Nvrtc& nvrtc, const std::string& source, const std::string& name,
                                const Headers& headers, const std::vector<std::string>& words,
                                std::string& log) {
    std::vector<const char*> header_names;
    std::vector<const char*> header_texts;
    for (const auto& [header_name, header] : headers) {
        header_names.push_back(header_name.c_str());
        header_texts.push_back(header.c_str());
    }
    std::vector<const char*> options(words.size());
    std::transform(words.begin(), words.end(), options.begin(),
                   [](const auto& word) { return word.c_str(); });

    const LibraryUse use;
    SLUICE_TRY(use.status());
    Nvrtc::Program* program = nullptr;
    Nvrtc::Result result =
        nvrtc.create(&program, source.c_str(), name.c_str(), static_cast<int>(headers.size()),
                     header_texts.data(), header_names.data());
    if (result != Nvrtc::Result::success) return explain_compiling(nvrtc, result, {});
    const auto destroy = [&nvrtc](Nvrtc::Program* made) { nvrtc.destroy(&made); };
    const std::unique_ptr<Nvrtc::Program, decltype(destroy)> owner(program, destroy);
    result = nvrtc.compile(program, static_cast<int>(options.size()), options.data());
    const std::string written = nvrtc.log.of(program);
    if (auto decoded = decode_text(std::as_bytes(std::span(written))); decoded.ok()) log = *decoded;
    if (result != Nvrtc::Result::success) return explain_compiling(nvrtc, result, log);
    std::string cubin = nvrtc.cubin.of(program);
    return cubin.empty() ? nvrtc.ptx.of(program) : cubin;
}

/// `folder` is empty for source that is in no file.
Expected<Handle> compile_and_load(Handle client, int device, std::span<const std::byte> bytes,
                                  const std::string& folder, const std::string& name, std::string_view given,
                                  std::string& log) {
    SLUICE_LET(owner, hold_device(client, device));
    const Context& context = owner.device->worker->context();
    SLUICE_LET(decoded, decode_text(bytes));
    if (decoded.empty()) return failure(Code::invalid_module, "the source is empty");
    SLUICE_LET(options, parse_compiler_options(given));
    SLUICE_LET(nvrtc, load_library<Nvrtc>());
    if (!options.names_architecture) {
        SLUICE_LET(architecture, architecture_option(*nvrtc, context));
        options.words.push_back(architecture);
    }
    if (!folder.empty()) options.include_folders.insert(options.include_folders.begin(), folder);
    for (const std::string& searched : options.include_folders)
        options.words.push_back("--include-path=" + searched);
    add_toolkit_headers(options.words);

    Headers headers;
    const std::string source = gather_includes(decoded, folder, options.include_folders, headers);
    SLUICE_LET(image, run_nvrtc(*nvrtc, source, name, headers, options.words, log));
    if (context.driver->is_host) {
        return failure(
            Code::wrong_device,
            "the source compiles, but the host device runs only native modules: use a GPU, or load "
            "the module that sluice_add_kernels builds");
    }
    return load_module(client, device, std::as_bytes(std::span(image)));
}

}  // namespace

Expected<Handle> compile_module(Handle client, int device, std::span<const std::byte> source,
                                std::string_view options, std::string& log) {
    return compile_and_load(client, device, source, "", "source.cu", options, log);
}

Expected<Handle> compile_module_file(Handle client, int device, const std::string& path,
                                     std::string_view options, std::string& log) {
    SLUICE_TRY(hold_device(client, device).status());
    SLUICE_LET(source, read_file(path));
    const std::string folder = folder_of(path);
    auto handle = compile_and_load(client, device, source, folder.empty() ? "." : folder,
                                   path.substr(folder.size()), options, log);
    if (handle.ok()) return handle;
    return prefixed(handle.status(), path, ": ");
}

}  // namespace sluice::runtime
