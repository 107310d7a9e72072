// Finds and loads NVIDIA's libraries on first use. Any thread may use it.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"

namespace sluice::runtime {

struct LibraryKind {
    const char* title;
    const char* setting;
    std::string Settings::*path;
    /// Its file's name in CUDA 12, and in 13.
    std::array<const char*, 2> linux_names;
    std::array<const char*, 2> windows_names;
    bool has_stand_in;
};

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

/// A loaded library, while its table of functions is filled.
struct OpenedLibrary {
    template <class Function>
    void find(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(library.symbol(name));
        if (function == nullptr) missing = name;
    }

    platform::Library library;
    std::string path;
    const char* missing = nullptr;
};

/// `chosen` is the setting's value. `fill` looks up the functions.
Status open_library(const LibraryKind& kind, const std::string& chosen,
                    const std::function<void(OpenedLibrary&)>& fill);

/// The table of the library that the settings name now. It lives for good. A failure is not remembered.
template <class Table>
Expected<const Table*> load_library() {
    static auto* const mutex = new std::mutex;
    static auto* const tables = new std::map<std::string, Table>;
    SLUICE_LET(all, settings());
    const std::string& chosen = all.*Table::kind.path;
    const std::lock_guard lock(*mutex);
    if (const auto found = tables->find(chosen); found != tables->end()) return &found->second;
    Table table{};
    SLUICE_TRY(open_library(Table::kind, chosen, [&](OpenedLibrary& opened) { table.fill(opened); }));
    return &tables->emplace(chosen, table).first->second;
}

/// Where a CUDA toolkit may be installed, likeliest first.
std::vector<std::string> toolkit_folders();

/// All of a path up to its last separator, and that too. Empty for a bare name.
std::string folder_of(const std::string& path);

/// Surrounds calls into a library. One that is loaded late is torn down at exit before Sluice halts, so an
/// exit first waits a little for these to end, and refuses new ones.
class LibraryUse {
public:
    LibraryUse();
    LibraryUse(const LibraryUse&) = delete;
    LibraryUse& operator=(const LibraryUse&) = delete;
    ~LibraryUse();

    /// If this is a failure, no call may be made.
    Status status() const;

    /// Has an exit do that before whatever the libraries have so far arranged for it.
    static void precede_exit_handlers();

private:
    bool is_allowed_;
};

}  // namespace sluice::runtime
