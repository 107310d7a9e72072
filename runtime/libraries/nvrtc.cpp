#include "runtime/libraries/compiler.hpp"

#include <algorithm>

#include "runtime/libraries/loader.hpp"

namespace sluice {
/// Compiled in by the build.
const void* await_header();
}  // namespace sluice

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
        library.find(add_name, "nvrtcAddNameExpression");
        library.find(mangle, "nvrtcGetLoweredName");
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
    Result (*add_name)(Program*, const char* expression);
    Result (*mangle)(Program*, const char* expression, const char** mangled);
    Output log;
    Output cubin;
    Output ptx;
};

Status explain_compiling(const Nvrtc& nvrtc, Nvrtc::Result result, std::string_view log) {
    // Warnings before the first error could fill the message.
    const std::size_t first_error = std::min(log.find(" error: "), log.find(" error #"));
    if (first_error != std::string_view::npos) log.remove_prefix(log.rfind('\n', first_error) + 1);
    log = trimmed(log);
    switch (result) {
        case Nvrtc::Result::compilation:
            return failure(Code::invalid_module, "the source does not compile: ", log);
        case Nvrtc::Result::invalid_option:
            return failure(Code::invalid_argument, "NVRTC refuses an option: ", log);
        case Nvrtc::Result::no_builtins:
            return failure(Code::no_library, "NVRTC needs its nvrtc-builtins library beside it: ", log);
        default:
            return failure(result == Nvrtc::Result::no_memory ? Code::no_memory : Code::invalid_module,
                           "compiling failed with ", nvrtc.describe(result), ": ", log);
    }
}

}  // namespace

Expected<std::string> architecture_option(int wanted) {
    SLUICE_LET(nvrtc, load_library<Nvrtc>());
    int count = 0;
    nvrtc->architecture_count(&count);
    std::vector<int> known(static_cast<std::size_t>(count));
    nvrtc->architectures(known.data());
    int nearest = 0;
    for (const int architecture : known)
        nearest = architecture <= wanted ? std::max(nearest, architecture) : nearest;
    if (nearest != 0) return text("--gpu-architecture=", nearest == wanted ? "sm_" : "compute_", nearest);
    return failure(Code::no_library, "this NVRTC is too new for the device's sm_", wanted,
                   ": give an older one's path in the setting nvrtc");
}

Expected<Compiled> run_nvrtc(const Sources& sources, const std::string& name,
                             const std::vector<std::string>& words, const std::string& instance,
                             std::string& log) {
    SLUICE_LET(loaded, load_library<Nvrtc>());
    const Nvrtc& nvrtc = *loaded;
    std::vector<const char*> header_names{"sluice/await.h"};
    std::vector<const char*> header_texts{static_cast<const char*>(await_header())};
    for (const auto& [header_name, header] : sources.headers) {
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
        nvrtc.create(&program, sources.main.c_str(), name.c_str(), static_cast<int>(header_names.size()),
                     header_texts.data(), header_names.data());
    if (result != Nvrtc::Result::success) return explain_compiling(nvrtc, result, {});
    const auto destroy = [&nvrtc](Nvrtc::Program* made) { nvrtc.destroy(&made); };
    const std::unique_ptr<Nvrtc::Program, decltype(destroy)> owner(program, destroy);
    if (!instance.empty()) nvrtc.add_name(program, instance.c_str());
    result = nvrtc.compile(program, static_cast<int>(options.size()), options.data());
    log = nvrtc.log.of(program);
    log.resize(std::min(log.find('\0'), log.size()));
    if (result != Nvrtc::Result::success) return explain_compiling(nvrtc, result, log);
    const char* mangled = "";
    if (!instance.empty()) nvrtc.mangle(program, instance.c_str(), &mangled);
    return Compiled{nvrtc.cubin.of(program), nvrtc.ptx.of(program), mangled};
}

}  // namespace sluice::runtime
