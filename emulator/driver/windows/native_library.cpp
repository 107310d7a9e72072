#include "native_library.hpp"

#include <windows.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

namespace sluice::host {
namespace {

constexpr std::wstring_view file_prefix = L"sluice-module-";

LoadError cut_short() { return {CUDA_ERROR_INVALID_IMAGE, "the image is cut short"}; }

LoadError system_failure(CUresult result, const char* what) {
    const DWORD error = GetLastError();
    return {result, what + (" [Windows error " + std::to_string(error) + "]")};
}

// The system does the reading, so that an offset beyond the caller's memory is an error and not a crash.
template <class Header>
Header header_at(const void* image, std::size_t offset) {
    Header header;
    if (!ReadProcessMemory(GetCurrentProcess(), static_cast<const char*>(image) + offset, &header,
                           sizeof header, nullptr))
        throw cut_short();
    return header;
}

// Up to the end of the last section. What follows is of no use to the loader.
DWORD loaded_size(const void* image) {
    NativeLibrary::require_magic(image, "MZ");
    std::size_t offset = static_cast<DWORD>(header_at<IMAGE_DOS_HEADER>(image, 0).e_lfanew);
    const auto headers = header_at<IMAGE_NT_HEADERS64>(image, offset);
    const IMAGE_FILE_HEADER& file = headers.FileHeader;
    if (headers.Signature != IMAGE_NT_SIGNATURE || file.Machine != IMAGE_FILE_MACHINE_AMD64 ||
        (file.Characteristics & IMAGE_FILE_DLL) == 0)
        throw NativeLibrary::refusal(CUDA_ERROR_INVALID_IMAGE, "not a 64-bit DLL");
    offset += offsetof(IMAGE_NT_HEADERS64, OptionalHeader) + file.SizeOfOptionalHeader;
    DWORD size = 0;
    for (std::size_t index = 0; index != file.NumberOfSections; ++index) {
        const auto section =
            header_at<IMAGE_SECTION_HEADER>(image, offset + index * sizeof(IMAGE_SECTION_HEADER));
        size = std::max(size, section.PointerToRawData + section.SizeOfRawData);
    }
    return size;
}

// A loaded file cannot be deleted, so a process that ends with modules loaded leaves their files to the next.
// A new file is spared, because its process may be about to load it.
void delete_leftovers(const std::filesystem::path& directory) {
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW((directory / file_prefix).concat(L"*.dll").c_str(), &found);
    if (search == INVALID_HANDLE_VALUE) return;
    const auto recent = std::filesystem::file_time_type::clock::now() - std::chrono::minutes(10);
    do {
        const auto path = directory / found.cFileName;
        std::error_code error;
        if (std::filesystem::last_write_time(path, error) < recent && !error) DeleteFileW(path.c_str());
    } while (FindNextFileW(search, &found));
    FindClose(search);
}

// The loader takes only files, and knows them by path.
std::filesystem::path new_module_path() {
    static std::atomic<std::uint64_t> made = 0;
    std::error_code error;
    const auto directory = std::filesystem::temp_directory_path(error);
    if (error)
        throw LoadError{CUDA_ERROR_OPERATING_SYSTEM,
                        "there is no temporary folder to hold the module: set TMP"};
    const std::uint64_t number = made++;
    if (number == 0) delete_leftovers(directory);
    return directory / (std::wstring(file_prefix) + std::to_wstring(GetCurrentProcessId()) + L'-' +
                        std::to_wstring(GetTickCount64()) + L'-' + std::to_wstring(number) + L".dll");
}

}  // namespace

void NativeLibrary::open(const void* image) {
    const DWORD size = loaded_size(image);
    std::wstring path = new_module_path();
    HANDLE file =
        CreateFileW(path.c_str(), GENERIC_WRITE, 0, nullptr, CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY, nullptr);
    if (file == INVALID_HANDLE_VALUE)
        throw system_failure(CUDA_ERROR_OPERATING_SYSTEM,
                             "no temporary file could be made to hold the module");
    file_ = std::move(path);
    DWORD written = 0;
    const bool is_whole = WriteFile(file, image, size, &written, nullptr) && written == size;
    const bool has_room = is_whole || GetLastError() != ERROR_DISK_FULL;
    CloseHandle(file);
    if (!has_room)
        throw LoadError{CUDA_ERROR_OPERATING_SYSTEM, "the temporary folder has no room for the module"};
    if (!is_whole) throw cut_short();

    // A damaged file would otherwise open a dialogue, and wait for a click.
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library = LoadLibraryExW(file_.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    const DWORD error = GetLastError();
    SetThreadErrorMode(mode, nullptr);
    SetLastError(error);
    if (!library) throw system_failure(CUDA_ERROR_INVALID_IMAGE, "the module could not be loaded");
    library_ = library;
    take_listing(reinterpret_cast<void*>(GetProcAddress(library, native::module_symbol)));
}

void NativeLibrary::close() {
    if (library_) FreeLibrary(static_cast<HMODULE>(library_));
    if (!file_.empty()) DeleteFileW(file_.c_str());
}

}  // namespace sluice::host
