// The entry point of each of Sluice's DLLs, around the C library's own.
#include <windows.h>

// NOLINTNEXTLINE(readability-identifier-naming): mingw-w64's
extern "C" BOOL WINAPI DllMainCRTStartup(HINSTANCE library, DWORD reason, void* reserved);

extern "C" BOOL WINAPI enter_pinned_library(HINSTANCE library, DWORD reason, void* reserved) {
    // A pinned library is detached only when the process ends. By then its threads have been killed, perhaps
    // while they held locks, so no destructor or atexit handler may run.
    if (reason == DLL_PROCESS_DETACH) return TRUE;
    if (DllMainCRTStartup(library, reason, reserved) == 0) return FALSE;
    if (reason != DLL_PROCESS_ATTACH) return TRUE;
    // Its threads outlive a FreeLibrary.
    HMODULE pinned = nullptr;
    return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                              reinterpret_cast<const wchar_t*>(library), &pinned);
}
