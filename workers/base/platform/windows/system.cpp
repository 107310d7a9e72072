#include "workers/base/platform/windows/system.hpp"

#include <array>

namespace sluice::platform {

// A byte makes one UTF-16 unit at most, and a unit three bytes.
std::wstring widen(std::string_view text) {
    std::wstring wide(text.size(), L'\0');
    const int length = static_cast<int>(text.size());
    wide.resize(
        static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), length, wide.data(), length)));
    return wide;
}

std::string narrow(std::wstring_view text) {
    std::string bytes(3 * text.size(), '\0');
    const int length = static_cast<int>(text.size());
    bytes.resize(static_cast<std::size_t>(
        WideCharToMultiByte(CP_UTF8, 0, text.data(), length, bytes.data(), 3 * length, nullptr, nullptr)));
    return bytes;
}

std::string describe_error(DWORD error) {
    std::array<wchar_t, 512> words{};
    const DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                                        error, 0, words.data(), words.size(), nullptr);
    const std::wstring_view line(words.data(), length);
    return narrow(line.substr(0, line.find_last_not_of(L". \r\n") + 1)) + " [Windows error " +
           std::to_string(error) + "]";
}

void* export_of(HMODULE module, const char* name) {
    return module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, name)) : nullptr;
}

}  // namespace sluice::platform
