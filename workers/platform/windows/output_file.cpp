#include "workers/platform/output_file.hpp"

#include "workers/platform/windows/system.hpp"

namespace sluice::platform {

Status OutputFile::open(const std::string& path) {
    close();
    HANDLE file = CreateFileW(widen(path).c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
    handle_ = reinterpret_cast<std::intptr_t>(file);
    if (file == INVALID_HANDLE_VALUE)
        return failure(Code::not_found, "cannot write ", path, ": ", describe_error(GetLastError()));
    if (GetFileType(file) == FILE_TYPE_DISK) return {};
    return failure(Code::invalid_argument, "cannot write ", path, ": it is not a regular file");
}

bool OutputFile::claim() const {
    auto* const file = reinterpret_cast<HANDLE>(handle_);
    // A lock keeps readers out, so it is on a byte far beyond the end.
    if (LockFile(file, 0, MAXLONG, 1, 0) == 0 && GetLastError() == ERROR_LOCK_VIOLATION) return false;
    SetEndOfFile(file);
    return true;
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
