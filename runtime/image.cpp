#include "runtime/image.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>

namespace sluice::runtime {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::uint32_t elf_magic = 0x464c457f;
constexpr std::uint32_t fatbin_magic = 0xba55ed50;
constexpr std::uint16_t dll_magic = 0x5a4d;

bool holds(Bytes image, std::uint64_t offset, std::uint64_t size) {
    return offset <= image.size() && size <= image.size() - offset;
}

/// Zero outside the image.
template <class T>
std::uint64_t field(Bytes image, std::uint64_t offset) {
    T value = 0;
    if (holds(image, offset, sizeof value)) std::memcpy(&value, &image[offset], sizeof value);
    return value;
}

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

/// A header, then entries that each give the size of their own header and of their payload.
bool is_whole_fatbin(Bytes image) {
    const std::uint64_t start = field<std::uint16_t>(image, 6);
    const std::uint64_t size = field<std::uint64_t>(image, 8);
    if (start < 16 || !holds(image, start, size)) return false;
    for (Bytes rest = image.subspan(start, size); !rest.empty();) {
        const std::uint64_t header = field<std::uint32_t>(rest, 4);
        const std::uint64_t payload = field<std::uint64_t>(rest, 8);
        if (header < 16 || !holds(rest, header, payload)) return false;
        rest = rest.subspan(header + payload);
    }
    return true;
}

}  // namespace

Expected<std::vector<std::byte>> checked_image(std::span<const std::byte> image) {
    if (image.empty()) return failure(Code::invalid_module, "the module image is empty");
    const std::uint64_t magic = field<std::uint32_t>(image, 0);
    const bool is_dll = field<std::uint16_t>(image, 0) == dll_magic;
    if (magic == elf_magic || magic == fatbin_magic || is_dll) {
        if (!(is_dll ? is_whole_dll : magic == elf_magic ? is_whole_elf : is_whole_fatbin)(image)) {
            return failure(Code::invalid_module,
                           "the module image is truncated or corrupt: its headers do not fit its ",
                           image.size(), " bytes");
        }
    } else {
        std::string_view source(reinterpret_cast<const char*>(image.data()), image.size());
        if (source.starts_with("\xef\xbb\xbf")) image = image.subspan(3);
        if (source.substr(0, source.find('\0')).find(".version") == std::string_view::npos) {
            return failure(Code::invalid_module,
                           "the module image is corrupt, or is not PTX, a cubin or a fatbin");
        }
    }
    std::vector<std::byte> copy(image.size() + 1);
    std::memcpy(copy.data(), image.data(), image.size());
    return copy;
}

Expected<std::filesystem::path> native_path(const std::string& path) {
    try {
        return std::filesystem::path(std::u8string(path.begin(), path.end()));
    } catch (const std::system_error&) {
        return failure(Code::invalid_argument, "the path ", path, " is not UTF-8: convert it");
    }
}

Expected<std::vector<std::byte>> read_file(const std::string& path) {
    SLUICE_LET(native, native_path(path));
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(native, error);
    if (error) return failure(Code::not_found, "cannot read ", path, ": ", error.message());
    std::vector<std::byte> bytes(size);
    std::ifstream file(native, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
        return failure(Code::not_found, "cannot read ", path, ": check its permissions");
    }
    return bytes;
}

}  // namespace sluice::runtime
