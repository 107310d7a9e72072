// The layouts of cubins and fatbins, as far as Sluice reads them. Nothing here trusts an image.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace sluice::runtime {

using Bytes = std::span<const std::byte>;

inline constexpr std::uint32_t elf_magic = 0x464c457f;
inline constexpr std::uint32_t fatbin_magic = 0xba55ed50;

inline bool holds(Bytes image, std::uint64_t offset, std::uint64_t size) {
    return offset <= image.size() && size <= image.size() - offset;
}

/// Empty unless all of it is inside the image.
inline Bytes part_of(Bytes image, std::uint64_t offset, std::uint64_t size) {
    return holds(image, offset, size) ? image.subspan(offset, size) : Bytes();
}

/// Zero outside the image.
template <class T>
std::uint64_t field(Bytes image, std::uint64_t offset) {
    T value = 0;
    if (holds(image, offset, sizeof value)) std::memcpy(&value, &image[offset], sizeof value);
    return value;
}

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Of a fatbin, by its header.
inline std::uint64_t fatbin_size(Bytes image) {
    return field<std::uint16_t>(image, 6) + field<std::uint64_t>(image, 8);
}

/// Calls `visit(header, payload)` for each entry. False if the fatbin is not whole.
template <class Visit>
bool for_each_fatbin_entry(Bytes image, Visit visit) {
    const std::uint64_t start = field<std::uint16_t>(image, 6);
    const std::uint64_t size = field<std::uint64_t>(image, 8);
    if (start < 16 || !holds(image, start, size)) return false;
    for (Bytes rest = image.subspan(start, size); !rest.empty();) {
        const std::uint64_t header = field<std::uint32_t>(rest, 4);
        const std::uint64_t payload = field<std::uint64_t>(rest, 8);
        if (header < 16 || !holds(rest, header, payload)) return false;
        visit(rest.first(header), rest.subspan(header, payload));
        rest = rest.subspan(header + payload);
    }
    return true;
}

struct ElfSection {
    std::string_view name;
    std::uint64_t type;
    Bytes contents;
};

template <class Visit>
void for_each_elf_section(Bytes image, Visit visit) {
    const std::uint64_t entry_size = field<std::uint16_t>(image, 58);
    const std::uint64_t start = field<std::uint64_t>(image, 40);
    const auto entry = [&](std::uint64_t index) {
        return part_of(image, start + index * entry_size, entry_size);
    };
    const auto contents = [&](Bytes of) {
        return part_of(image, field<std::uint64_t>(of, 24), field<std::uint64_t>(of, 32));
    };
    // Numbers that do not fit the header are in the first entry.
    const std::uint64_t listed = field<std::uint16_t>(image, 60);
    const std::uint64_t count = listed != 0 ? listed : field<std::uint64_t>(entry(0), 32);
    const std::uint64_t names_at = field<std::uint16_t>(image, 62);
    const std::string_view names =
        as_text(contents(entry(names_at != 0xffff ? names_at : field<std::uint32_t>(entry(0), 40))));
    for (std::uint64_t index = 0; index < count && !entry(index).empty(); ++index) {
        const std::string_view name =
            names.substr(std::min(field<std::uint32_t>(entry(index), 0), names.size()));
        visit(ElfSection{name.substr(0, name.find('\0')), field<std::uint32_t>(entry(index), 4),
                         contents(entry(index))});
    }
}

}  // namespace sluice::runtime
