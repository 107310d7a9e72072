// What the Windows sources share. Sluice's text is UTF-8, and the system's is UTF-16.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace sluice::platform {

/// In both, what is not a character becomes U+FFFD.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

/// The system's words for a result of GetLastError.
std::string describe_error(DWORD error);

/// GetProcAddress, without its made-up signature.
void* export_of(HMODULE module, const char* name);

}  // namespace sluice::platform
