#include "runtime/libraries/compiler.hpp"

#include <filesystem>

#include "workers/base/platform/process.hpp"

namespace sluice::runtime {
namespace {

Expected<std::string> from_utf16(std::string_view bytes, bool is_big_endian) try {
    std::u16string units(bytes.size() / 2, u'\0');
    for (std::size_t index = 0; index != units.size(); ++index) {
        const auto byte = [&](bool is_second) {
            return static_cast<unsigned char>(bytes[2 * index + is_second]);
        };
        units[index] = static_cast<char16_t>(byte(!is_big_endian) << 8U | byte(is_big_endian));
    }
    const std::u8string converted = std::filesystem::path(units).u8string();
    return std::string(converted.begin(), converted.end());
} catch (const std::system_error&) {
    return failure(Code::invalid_module, "the text begins as UTF-16, but is not valid as that");
}

}  // namespace

Expected<std::string> text_for_nvrtc(std::string_view saved) {
    const bool is_big_endian = saved.starts_with("\xfe\xff");
    SLUICE_LET(plain, is_big_endian || saved.starts_with("\xff\xfe")
                          ? from_utf16(saved.substr(2), is_big_endian)
                          : platform::to_utf8(saved.substr(saved.starts_with("\xef\xbb\xbf") ? 3 : 0)));
    // Terminators, and the end-of-file mark of old editors.
    plain.erase(plain.find_last_not_of(std::string_view("\0\x1a", 2)) + 1);
    if (plain.find('\0') != std::string::npos) {
        return failure(Code::invalid_module,
                       "the text has a NUL inside it: give source text in UTF-8, or in UTF-16 with a BOM");
    }
    for (std::size_t at = 0; (at = plain.find('\r', at)) != std::string::npos; ++at) {
        if (plain[at + 1] != '\n') plain[at] = '\n';
    }
    return std::move(plain);
}

}  // namespace sluice::runtime
