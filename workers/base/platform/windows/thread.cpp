#include "workers/base/platform/thread.hpp"

#include <bit>

#include "workers/base/platform/heap.hpp"
#include "workers/base/platform/windows/system.hpp"

namespace sluice::platform {

std::thread start_thread(const char* name, std::function<void()> body) {
    // Windows 10 gained this in 2016.
    static const auto describe = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, const wchar_t*)>(
        export_of(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription"));
    return std::thread([name = widen(name), body = std::move(body)] {
        if (describe != nullptr) describe(GetCurrentThread(), name.c_str());
        // winpthreads passes on the priority of the thread that happened to start this one.
        SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_NORMAL);
        const WaitForMemory patient;
        body();
    });
}

std::string describe_this_thread() {
    static const auto get_name = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, wchar_t**)>(
        export_of(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription"));
    wchar_t* given = nullptr;
    const bool has_name =
        get_name != nullptr && SUCCEEDED(get_name(GetCurrentThread(), &given)) && *given != 0;
    const std::string name = has_name ? narrow(given) : "thread";
    LocalFree(given);
    return name + " " + std::to_string(GetCurrentThreadId());
}

std::size_t core_count() {
    static const std::size_t count = []() -> std::size_t {
        DWORD_PTR allowed = 0;
        DWORD_PTR present = 0;
        // The mask is empty for a process that spans processor groups.
        if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) == 0 || allowed == 0)
            return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
        return static_cast<std::size_t>(std::popcount(allowed));
    }();
    return count;
}

}  // namespace sluice::platform
