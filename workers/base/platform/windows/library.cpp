#include "workers/base/platform/library.hpp"

#include <cstring>
#include <filesystem>
#include <sstream>
#include <vector>

#include "workers/base/platform/windows/system.hpp"

namespace sluice::platform {
namespace {

using Path = std::filesystem::path;

constexpr DWORD longest_path = 32768;

/// The library or program that holds the address, or null.
HMODULE module_at(const void* address) {
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       static_cast<const wchar_t*>(address), &module);
    return module;
}

/// Of the library or program that holds this code.
Path own_directory() {
    HMODULE self = module_at(reinterpret_cast<const void*>(&own_directory));
    std::wstring path(longest_path, L'\0');
    path.resize(GetModuleFileNameW(self, path.data(), longest_path));
    return Path(path).parent_path();
}

/// The toolkit's installer puts its libraries on PATH. The loader's own search of that would also take in the
/// working directory, which in a host is wherever the last file dialogue left it.
std::vector<Path> library_directories() {
    std::vector<Path> directories{own_directory()};
    std::wstring variable(longest_path, L'\0');
    variable.resize(GetEnvironmentVariableW(L"PATH", variable.data(), longest_path));
    std::erase(variable, L'"');
    std::wistringstream entries(variable);
    for (std::wstring entry; std::getline(entries, entry, L';');) {
        if (Path(entry).is_absolute()) directories.emplace_back(entry);
    }
    return directories;
}

/// Absolute, unless it is a bare name that is left to the program's directory and System32.
Path locate(const Path& name) {
    std::error_code error;
    if (name.has_parent_path()) return std::filesystem::absolute(name, error).make_preferred();
    if (GetModuleHandleW(name.c_str()) != nullptr) return name;
    for (const Path& directory : library_directories()) {
        if (std::filesystem::is_regular_file(directory / name, error))
            return (directory / name).make_preferred();
    }
    return name;
}

}  // namespace

Expected<Library> Library::open(const std::string& name) {
    const Path path = locate(widen(name));
    const DWORD search =
        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (path.has_parent_path() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    // A damaged file would otherwise open a dialogue, and wait for a click.
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    Library library;
    library.handle_ = LoadLibraryExW(path.c_str(), nullptr, search);
    const DWORD error = GetLastError();
    SetThreadErrorMode(mode, nullptr);
    if (library.handle_ == nullptr) return failure(Code::not_found, name, ": ", describe_error(error));
    return library;
}

void* Library::symbol(const char* name) const { return export_of(static_cast<HMODULE>(handle_), name); }

void* host_symbol(const char* name) {
    // The development system is the program itself. A built application has one of two run-time engines.
    for (const wchar_t* module : {static_cast<const wchar_t*>(nullptr), L"lvrt.dll", L"lvffrt.dll"}) {
        if (void* found = export_of(GetModuleHandleW(module), name)) return found;
    }
    return nullptr;
}

std::span<const std::byte> device_code_beside(const void* function) {
    const auto* const base = reinterpret_cast<const std::byte*>(module_at(function));
    if (base == nullptr) return {};
    const auto* const headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
        base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
    for (const auto& section :
         std::span(IMAGE_FIRST_SECTION(headers), headers->FileHeader.NumberOfSections)) {
        if (std::memcmp(section.Name, ".nv_fatb", sizeof section.Name) == 0)
            return {base + section.VirtualAddress, section.Misc.VirtualSize};
    }
    return {};
}

void start_shim(bool /*may_load*/) {}

std::string cuda_driver_name() {
    std::wstring directory(longest_path, L'\0');
    directory.resize(GetSystemDirectoryW(directory.data(), longest_path));
    return narrow(directory) + "\\nvcuda.dll";
}

std::string host_driver_name() { return narrow((own_directory() / "sluice_host_driver.dll").native()); }

}  // namespace sluice::platform
