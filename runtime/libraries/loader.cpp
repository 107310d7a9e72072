#include "runtime/libraries/loader.hpp"

#include <cstdlib>

#include "runtime/libraries/abi.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::runtime {
namespace {

constexpr std::chrono::milliseconds library_exit_patience{500};

std::atomic<int> library_uses = 0;
std::atomic<bool> are_libraries_closed = false;

void close_libraries_at_exit() {
    finish_before_exit();
    if (is_forked || are_libraries_closed.exchange(true)) return;
    const Time deadline = Clock::now() + library_exit_patience;
    for (Backoff backoff; library_uses > 0 && !has_passed(deadline);) backoff.pause();
}

/// CUDA 13 needs a driver of its own, and has dropped the GPUs before Turing.
bool suits_cuda_13(const Driver& driver) {
    for (int ordinal = 0; ordinal < driver.devices; ++ordinal) {
        if (driver.architecture_of(ordinal) < 75) return false;
    }
    return driver.version >= 13000;
}

std::string stand_in_path() {
    constexpr std::string_view word = "driver";
    std::string path = platform::host_driver_name();
    return path.replace(path.rfind(word), word.size(), "libraries");
}

std::vector<std::string> library_candidates(const LibraryKind& kind, const Driver& driver) {
    std::vector<std::string> folders{folder_of(platform::host_driver_name()), ""};
    for (const std::string& toolkit : toolkit_folders()) {
        folders.push_back(toolkit + (is_windows ? "\\bin\\x64\\" : "/lib64/"));
        folders.push_back(toolkit + (is_windows ? "\\bin\\" : "/lib/"));
    }
    auto names = is_windows ? kind.windows_names : kind.linux_names;
    if (suits_cuda_13(driver)) std::swap(names[0], names[1]);
    std::vector<std::string> paths;
    for (const char* name : names) {
        for (const std::string& folder : folders) paths.push_back(folder + name);
    }
    return paths;
}

Status try_library(const std::string& path, const Driver& driver,
                   const std::function<void(OpenedLibrary&)>& fill) {
    SLUICE_LET(library, platform::Library::open(path));
    OpenedLibrary opened{library, path};
    fill(opened);
    if (opened.missing != nullptr) return failure(Code::no_library, path, " lacks ", opened.missing);
    if (auto* const attach = reinterpret_cast<AttachDriver*>(library.symbol("sluice_attach_driver"))) {
        SLUICE_LET(loaded_driver, platform::Library::open(driver.library));
        attach(loaded_driver.symbol("cuGetProcAddress_v2"));
    }
    LibraryUse::precede_exit_handlers();
    log::write(log::Level::info, "loaded ", path);
    return {};
}

}  // namespace

std::string folder_of(const std::string& path) {
    return path.substr(0, path.find_last_of(is_windows ? "/\\" : "/") + 1);
}

std::vector<std::string> toolkit_folders() {
    std::vector<std::string> folders;
    const auto variables = platform::variables_with_prefix("CUDA_");
    for (const auto& [name, value] : variables) {
        if ((name == "CUDA_PATH" || name == "CUDA_HOME") && !value.empty()) folders.push_back(value);
    }
    // Windows has one of these for each toolkit that is installed.
    for (const auto& [name, value] : variables) {
        if (name.starts_with("CUDA_PATH_V") && !value.empty()) folders.push_back(value);
    }
    if (!is_windows) folders.emplace_back("/usr/local/cuda");
    return folders;
}

Status open_library(const LibraryKind& kind, const std::string& chosen,
                    const std::function<void(OpenedLibrary&)>& fill) {
    SLUICE_LET(started, process());
    const Driver& driver = started->driver;
    if (!chosen.empty() || (driver.is_host && kind.has_stand_in)) {
        const Status tried = try_library(chosen.empty() ? stand_in_path() : chosen, driver, fill);
        if (tried.ok()) return {};
        return failure(Code::no_library, kind.title, " cannot be loaded (", tried.message(), "): ",
                       chosen.empty() ? "put its stand-in beside the host driver"
                                      : text("correct the setting ", kind.setting));
    }
    Status first;
    for (const std::string& path : library_candidates(kind, driver)) {
        Status tried = try_library(path, driver, fill);
        if (tried.ok()) return {};
        if (first.ok() && folder_of(path).empty()) first = std::move(tried);
    }
    const auto& names = is_windows ? kind.windows_names : kind.linux_names;
    return failure(Code::no_library, kind.title, " cannot be loaded, as ", names[0], " or ", names[1],
                   ": install the CUDA toolkit, or give the library's path in the setting ", kind.setting,
                   " (", first.message(), ")");
}

LibraryUse::LibraryUse() {
    // Counted first: an exit either sees this use, or is seen by it.
    ++library_uses;
    is_allowed_ = !are_libraries_closed && !is_exiting;
}

LibraryUse::~LibraryUse() { --library_uses; }

Status LibraryUse::status() const {
    return is_allowed_ ? Status{} : failure(Code::closed, "the process is exiting");
}

void LibraryUse::precede_exit_handlers() { std::atexit(close_libraries_at_exit); }

}  // namespace sluice::runtime
