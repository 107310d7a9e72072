#include "system.hpp"

#include <array>
#include <cstdio>
#include <fstream>
#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
// After windows.h.
#include <psapi.h>
#else
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace stand_in {
namespace {

#ifdef _WIN32

std::filesystem::path program_path() {
    std::array<wchar_t, 4096> path{};
    GetModuleFileNameW(nullptr, path.data(), path.size());
    return path.data();
}

void* load() { return LoadLibraryW((program_directory() / "sluice.dll").c_str()); }
void unload(void* handle) { FreeLibrary(static_cast<HMODULE>(handle)); }
void* find(void* handle, const char* name) {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle), name));
}
int exit_status(int result) { return result; }
std::size_t read_heap_bytes() { return 0; }

std::size_t read_resident_bytes() {
    PROCESS_MEMORY_COUNTERS counters{};
    K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.WorkingSetSize;
}

#else

std::filesystem::path program_path() { return std::filesystem::read_symlink("/proc/self/exe"); }
void* load() { return dlopen((program_directory() / "../lib/libsluice.so").c_str(), RTLD_NOW | RTLD_LOCAL); }
void unload(void* handle) { dlclose(handle); }
void* find(void* handle, const char* name) { return dlsym(handle, name); }
int exit_status(int result) { return WIFEXITED(result) ? WEXITSTATUS(result) : -1; }
std::size_t read_heap_bytes() { return mallinfo2().uordblks; }

std::size_t read_resident_bytes() {
    // Otherwise each of the pool's threads keeps the most that it ever had, the host device's memory
    // included.
    mallopt(M_MMAP_THRESHOLD, 128 << 10);  // NOLINT(concurrency-mt-unsafe): glibc takes its lock
    malloc_trim(0);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * static_cast<std::size_t>(getpagesize());
}

#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

}  // namespace

std::filesystem::path program_directory() { return program_path().parent_path(); }

std::string as_string(const std::filesystem::path& path) {
#ifdef _WIN32
    std::array<char, 4096> text{};
    WideCharToMultiByte(CP_ACP, 0, path.c_str(), -1, text.data(), text.size(), nullptr, nullptr);
    return text.data();
#else
    return path.string();
#endif
}

Library::Library() : handle_(load()) {
    if (handle_ == nullptr) throw std::runtime_error("the library cannot be loaded");
}

Library::~Library() { unload(handle_); }

void* Library::symbol(const char* name) const {
    void* const found = find(handle_, name);
    if (found == nullptr) throw std::runtime_error(std::string("the library lacks ") + name);
    return found;
}

std::size_t resident_bytes() {
    if (is_sanitized) return 0;
    const std::size_t bytes = read_resident_bytes();
    if (bytes == 0) throw std::runtime_error("the process's memory cannot be read");
    return bytes;
}

std::size_t heap_bytes() { return is_sanitized ? 0 : read_heap_bytes(); }

Finished run_self(const std::string& argument) {
    const std::string command = '"' + program_path().string() + "\" " + argument + " 2>&1";
    // NOLINTNEXTLINE(bugprone-command-processor): the command is this program
    std::FILE* const pipe = popen(command.c_str(), "r");
    if (pipe == nullptr) throw std::runtime_error("this program cannot be run again");
    std::string output;
    for (int next = 0; (next = std::fgetc(pipe)) != EOF;) output += static_cast<char>(next);
    return {exit_status(pclose(pipe)), output};
}

}  // namespace stand_in
