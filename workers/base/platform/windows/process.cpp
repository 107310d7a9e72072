#include "workers/base/platform/process.hpp"

#include <cstdlib>
#include <memory>

#include "workers/base/platform/windows/system.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): ntdll's, which no header declares
extern "C" __declspec(dllimport) BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace sluice::platform {

// The C library's copy of the environment would miss what a host with another C library has set.
std::vector<std::pair<std::string, std::string>> variables_with_prefix(std::string_view prefix) {
    std::vector<std::pair<std::string, std::string>> found;
    const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                             FreeEnvironmentStringsW);
    for (const wchar_t* entry = block.get(); entry != nullptr && *entry != 0; entry += wcslen(entry) + 1) {
        const std::string variable = narrow(entry);
        const std::size_t equals = variable.find('=');
        if (equals == std::string::npos) continue;
        // Names have no case here.
        std::string name = variable.substr(0, equals);
        for (char& letter : name) {
            if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
        }
        if (name.starts_with(prefix)) found.emplace_back(std::move(name), variable.substr(equals + 1));
    }
    return found;
}

std::string to_utf8(std::string_view text) {
    if (narrow(widen(text)) == text) return std::string(text);
    std::wstring wide(text.size(), L'\0');
    const int length = static_cast<int>(text.size());
    wide.resize(
        static_cast<std::size_t>(MultiByteToWideChar(CP_ACP, 0, text.data(), length, wide.data(), length)));
    return narrow(wide);
}

std::int64_t process_id() { return GetCurrentProcessId(); }

void on_fork_in_child(void (* /*handler*/)()) {}

void before_exit(void (*handler)()) {
    for (const auto& [library, name] :
         {std::pair(L"ucrtbase.dll", "_crt_atexit"), std::pair(L"msvcrt.dll", "atexit")}) {
        HMODULE loaded = GetModuleHandleW(library);
        auto* const found =
            loaded != nullptr ? reinterpret_cast<void*>(GetProcAddress(loaded, name)) : nullptr;
        if (found != nullptr) reinterpret_cast<int (*)(void (*)())>(found)(handler);
    }
}

// A DLL's own handlers run when it is detached, which is after the program's.
void after_exit_handlers(void (*handler)()) { std::atexit(handler); }

bool has_lost_threads() { return RtlDllShutdownInProgress() != 0; }

}  // namespace sluice::platform
