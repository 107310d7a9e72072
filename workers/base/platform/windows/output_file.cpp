#include "workers/base/platform/output_file.hpp"

#include "workers/base/platform/windows/system.hpp"

namespace sluice::platform {

namespace {

Status open_handle(const std::string& path, DWORD access, std::intptr_t& handle) {
    HANDLE file = CreateFileW(widen(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
    handle = reinterpret_cast<std::intptr_t>(file);
    if (file != INVALID_HANDLE_VALUE) return {};
    return failure(Code::not_found, "cannot write ", path, ": ", describe_error(GetLastError()));
}

}  // namespace

Status OutputFile::open(const std::string& path) {
    close();
    SLUICE_TRY(open_handle(path, GENERIC_READ | GENERIC_WRITE, handle_));
    if (GetFileType(reinterpret_cast<HANDLE>(handle_)) == FILE_TYPE_DISK) return {};
    return failure(Code::invalid_argument, "cannot write ", path, ": it is not a regular file");
}

Status OutputFile::open_to_append(const std::string& path) {
    close();
    SLUICE_TRY(open_handle(path, FILE_APPEND_DATA | SYNCHRONIZE, handle_));
    if (GetFileType(reinterpret_cast<HANDLE>(handle_)) != FILE_TYPE_PIPE) return {};
    return failure(Code::invalid_argument, "cannot write ", path,
                   ": a pipe's reader could stall the process");
}

std::string OutputFile::head(std::size_t bytes) const {
    auto* const file = reinterpret_cast<HANDLE>(handle_);
    std::string start(bytes, '\0');
    // What cannot be read must not pass for an empty file.
    if (DWORD got = 0; ReadFile(file, start.data(), static_cast<DWORD>(bytes), &got, nullptr) != 0)
        start.resize(got);
    SetFilePointer(file, 0, nullptr, FILE_BEGIN);
    return start;
}

// A lock keeps readers out, so it is on a byte far beyond the end.
bool OutputFile::lock() const {
    return LockFile(reinterpret_cast<HANDLE>(handle_), 0, MAXLONG, 1, 0) != 0 ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

void OutputFile::truncate() const { SetEndOfFile(reinterpret_cast<HANDLE>(handle_)); }

void write_standard_error(std::string_view bytes) {
    DWORD written = 0;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes.data(), static_cast<DWORD>(bytes.size()), &written,
              nullptr);
}

Status OutputFile::write(std::string_view bytes) const {
    for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
        if (WriteFile(reinterpret_cast<HANDLE>(handle_), bytes.data(), static_cast<DWORD>(bytes.size()),
                      &written, nullptr) == 0)
            return failure(Code::no_memory, describe_error(GetLastError()));
    }
    return {};
}

void OutputFile::close() {
    if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(std::exchange(handle_, -1)));
}

std::string absolute_path(const std::string& path) {
    const std::wstring given = widen(path);
    std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
    full.resize(GetFullPathNameW(given.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
    return full.empty() ? path : narrow(full);
}

}  // namespace sluice::platform
