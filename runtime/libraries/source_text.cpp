#include "runtime/libraries/source_text.hpp"

#include <algorithm>

namespace sluice::runtime {
namespace {

constexpr char32_t replacement_character = 0xfffd;

void append_utf8(std::string& out, char32_t point) {
    const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    constexpr std::array<char32_t, 4> leads{0, 0xc0, 0xe0, 0xf0};
    out += static_cast<char>(leads[static_cast<std::size_t>(tail)] | point >> (6 * tail));
    for (int index = tail - 1; index >= 0; --index)
        out += static_cast<char>(0x80 | (point >> (6 * index) & 0x3f));
}

char32_t byte_at(std::string_view bytes, std::size_t index) {
    return index < bytes.size() ? static_cast<unsigned char>(bytes[index]) : 0;
}

std::string from_utf16(std::string_view bytes, bool is_big_endian) {
    const auto unit = [&](std::size_t at) -> char32_t {
        return byte_at(bytes, is_big_endian ? at : at + 1) << 8U |
               byte_at(bytes, is_big_endian ? at + 1 : at);
    };
    std::string out;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        char32_t point = unit(at);
        if (point >> 10U == 0x36 && unit(at + 2) >> 10U == 0x37) {
            at += 2;
            point = 0x10000 + ((point & 0x3ff) << 10U | (unit(at) & 0x3ff));
        }
        append_utf8(out, point >> 11U == 0x1b ? replacement_character : point);
    }
    return out;
}

/// Of the character that the bytes start with; 0 if it is not valid.
std::size_t utf8_length(std::string_view bytes) {
    const char32_t lead = byte_at(bytes, 0);
    if (lead < 0x80) return 1;
    if (lead < 0xc2 || lead > 0xf4) return 0;
    const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    char32_t point = lead & (0x7fU >> length);
    for (std::size_t index = 1; index < length; ++index) {
        if (byte_at(bytes, index) >> 6U != 2) return 0;
        point = point << 6U | (byte_at(bytes, index) & 0x3f);
    }
    const bool is_overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
    return is_overlong || point > 0x10ffff || point >> 11U == 0x1b ? 0 : length;
}

std::string from_bytes(std::string_view bytes) {
    // Where Windows-1252 differs from Latin-1, from 0x80 on.
    constexpr std::u16string_view extras = u"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
    static_assert(extras.size() == 32);
    std::string out;
    while (!bytes.empty()) {
        const std::size_t length = utf8_length(bytes);
        const char32_t lead = byte_at(bytes, 0);
        out += bytes.substr(0, length);
        if (length == 0) append_utf8(out, lead < 0xa0 ? extras[lead - 0x80] : lead);
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return out;
}

}  // namespace

Expected<std::string> decode_text(std::span<const std::byte> bytes) {
    const std::string_view raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const bool is_big_endian = raw.starts_with("\xfe\xff");
    std::string decoded = is_big_endian || raw.starts_with("\xff\xfe")
                              ? from_utf16(raw.substr(2), is_big_endian)
                              : from_bytes(raw.substr(raw.starts_with("\xef\xbb\xbf") ? 3 : 0));
    // Terminators, and the end-of-file mark of old editors.
    decoded.erase(decoded.find_last_not_of(std::string_view("\0\x1a", 2)) + 1);
    if (decoded.find('\0') != std::string::npos) {
        return failure(Code::invalid_module,
                       "the text has a NUL inside it: give source text in UTF-8, or in UTF-16 with a BOM");
    }
    std::string plain;
    plain.reserve(decoded.size());
    for (std::size_t index = 0; index < decoded.size(); ++index) {
        if (decoded[index] != '\r') plain += decoded[index];
        if (decoded[index] == '\r' && decoded[index + 1] != '\n') plain += '\n';
    }
    return plain;
}

}  // namespace sluice::runtime
