// What differs between Linux and Windows.
#pragma once

#include <cstddef>
#include <filesystem>

namespace stand_in {

std::filesystem::path program_directory();

/// As LabVIEW passes it: in the system's code page on Windows.
std::string as_string(const std::filesystem::path& path);

/// Sluice, by its path. Destroying it unloads the library, with no warning.
class Library {
public:
    Library();
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library();

    [[nodiscard]] void* symbol(const char* name) const;

private:
    void* handle_;
};

/// 0 under a sanitizer, which keeps freed memory and looks for leaks itself.
std::size_t resident_bytes();
/// The heap's blocks that are in use, which is exact. 0 under a sanitizer, and on Windows.
std::size_t heap_bytes();

struct Finished {
    int status;
    std::string output;
};

/// Runs this program again, and gathers all that it prints.
Finished run_self(const std::string& argument);

}  // namespace stand_in
