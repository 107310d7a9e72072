#include "runtime/images/image.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>

#include "runtime/images/image_formats.hpp"

namespace sluice::runtime {
namespace {

constexpr std::uint16_t dll_magic = 0x5a4d;

/// PTX may begin with comments, but not with this much of them.
constexpr std::size_t most_bytes_before_version = std::size_t{1} << 20U;

/// Where ELF64 describes one of its two tables, and where an entry of that describes its bytes in the file.
struct ElfTable {
    std::uint64_t offset_at, entry_size_at, count_at;
    std::uint64_t type_at, data_at, size_at;
};

constexpr ElfTable elf_segments{32, 54, 56, 0, 8, 32};
constexpr ElfTable elf_sections{40, 58, 60, 4, 24, 32};

bool is_whole(Bytes image, const ElfTable& table) {
    const std::uint64_t start = field<std::uint64_t>(image, table.offset_at);
    const std::uint64_t entry_size = field<std::uint16_t>(image, table.entry_size_at);
    const std::uint64_t count = field<std::uint16_t>(image, table.count_at);
    if (!holds(image, start, count * entry_size)) return false;
    for (std::uint64_t entry = start; entry < start + count * entry_size; entry += entry_size) {
        // In both tables, these are the standard types that are certain to have bytes in the file.
        const std::uint64_t type = field<std::uint32_t>(image, entry + table.type_at);
        if (type < 1 || type > 4) continue;
        if (!holds(image, field<std::uint64_t>(image, entry + table.data_at),
                   field<std::uint64_t>(image, entry + table.size_at))) {
            return false;
        }
    }
    return true;
}

bool is_whole_elf(Bytes image) {
    return holds(image, 0, 64) && is_whole(image, elf_segments) && is_whole(image, elf_sections);
}

/// The host device's modules are DLLs on Windows. A stub points to the headers, which end in the sections'
/// table.
bool is_whole_dll(Bytes image) {
    constexpr std::uint64_t entry_size = 40;
    const std::uint64_t headers = field<std::uint32_t>(image, 60);
    const std::uint64_t start = headers + 24 + field<std::uint16_t>(image, headers + 20);
    const std::uint64_t size = field<std::uint16_t>(image, headers + 6) * entry_size;
    if (field<std::uint32_t>(image, headers) != 0x4550 || !holds(image, start, size)) return false;
    for (std::uint64_t entry = start; entry < start + size; entry += entry_size) {
        if (!holds(image, field<std::uint32_t>(image, entry + 20), field<std::uint32_t>(image, entry + 16)))
            return false;
    }
    return true;
}

bool is_whole_fatbin(Bytes image) {
    return for_each_fatbin_entry(image, [](Bytes /*header*/, Bytes /*payload*/) {});
}

/// Null for an image that is no binary.
auto checker_of(Bytes image) -> bool (*)(Bytes) {
    if (field<std::uint16_t>(image, 0) == dll_magic) return is_whole_dll;
    const std::uint64_t magic = field<std::uint32_t>(image, 0);
    return magic == elf_magic ? is_whole_elf : magic == fatbin_magic ? is_whole_fatbin : nullptr;
}

/// Its start is enough to tell.
Status check_kind(Bytes image) {
    if (image.empty()) return failure(Code::invalid_module, "the module image is empty");
    const std::string_view start = as_text(image).substr(0, most_bytes_before_version);
    if (checker_of(image) != nullptr ||
        start.substr(0, start.find('\0')).find(".version") != std::string_view::npos)
        return {};
    return failure(Code::invalid_module, "the module image is corrupt, or is not PTX, a cubin or a fatbin");
}

Expected<std::uintmax_t> size_of_file(const std::string& path) {
    SLUICE_LET(native, native_path(path));
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(native, error);
    if (error) return failure(Code::not_found, "cannot read ", path, ": ", error.message());
    return size;
}

Expected<std::vector<std::byte>> read_start(const std::string& path, std::size_t size) {
    std::vector<std::byte> bytes(size);
    std::ifstream file(*native_path(path), std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
        return failure(Code::not_found, "cannot read ", path, ": check its permissions");
    }
    return bytes;
}

}  // namespace

Expected<std::vector<std::byte>> checked_image(std::span<const std::byte> image) {
    SLUICE_TRY(check_kind(image));
    if (const auto is_whole_binary = checker_of(image);
        is_whole_binary != nullptr && !is_whole_binary(image)) {
        return failure(Code::invalid_module,
                       "the module image is truncated or corrupt: its headers do not fit its ", image.size(),
                       " bytes");
    }
    if (as_text(image).starts_with("\xef\xbb\xbf")) image = image.subspan(3);
    std::vector<std::byte> copy(image.size() + 1);
    std::memcpy(copy.data(), image.data(), image.size());
    return copy;
}

bool is_ptx(std::span<const std::byte> image) { return checker_of(image) == nullptr; }

Expected<std::filesystem::path> native_path(const std::string& path) {
    try {
        return std::filesystem::path(std::u8string(path.begin(), path.end()));
    } catch (const std::system_error&) {
        return failure(Code::invalid_argument, "the path ", path, " is not UTF-8: convert it");
    }
}

Expected<std::vector<std::byte>> read_file(const std::string& path, std::size_t most_bytes) {
    SLUICE_LET(size, size_of_file(path));
    if (size <= most_bytes) return read_start(path, size);
    return failure(Code::invalid_module, path, " has ", size, " bytes, and the limit is ", most_bytes);
}

Expected<std::vector<std::byte>> read_image_file(const std::string& path) {
    SLUICE_LET(size, size_of_file(path));
    SLUICE_LET(start, read_start(path, std::min<std::uintmax_t>(size, most_bytes_before_version)));
    if (const Status kind = check_kind(start); !kind.ok()) return prefixed(kind, path, ": ");
    return read_file(path, most_image_bytes);
}

}  // namespace sluice::runtime
