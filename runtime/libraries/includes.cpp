#include "runtime/libraries/includes.hpp"

#include <algorithm>
#include <filesystem>

#include "runtime/image.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/libraries/source_text.hpp"

namespace sluice::runtime {
namespace {

/// The part of the line between the quotes, if it is such an include.
std::string_view quoted_include(std::string_view line) {
    for (const std::string_view word : {"#", "include", "\""}) {
        line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
        if (!line.starts_with(word)) return {};
        line.remove_prefix(word.size());
    }
    const std::size_t end = line.find('"');
    return end != std::string_view::npos ? line.substr(0, end) : std::string_view();
}

/// One name for each file, so that `#pragma once` holds. Empty if there is no such file.
std::string header_path(const std::string& folder, std::string name) {
    std::replace(name.begin(), name.end(), '\\', '/');
    auto base = native_path(folder);
    auto relative = native_path(name);
    if (!base.ok() || !relative.ok()) return {};
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(*base / *relative, error);
    if (error || !std::filesystem::is_regular_file(path, error)) return {};
    const std::u8string found = path.generic_u8string();
    return {found.begin(), found.end()};
}

/// Empty if it is left to NVRTC.
std::string gather_header(const std::string& name, const std::string& folder,
                          const std::vector<std::string>& search, Headers& headers) {
    std::string path = folder.empty() ? "" : header_path(folder, name);
    for (auto next = search.begin(); path.empty() && next != search.end(); ++next)
        path = header_path(*next, name);
    if (path.empty() || path.find('"') != std::string::npos) return {};
    if (headers.contains(path)) return path;
    auto bytes = read_file(path);
    auto decoded = bytes.ok() ? decode_text(*bytes) : bytes.status();
    if (!decoded.ok()) return {};
    // Entered before its own includes are followed, which may lead back to it.
    std::string& header = headers[path];
    header = gather_includes(*decoded, folder_of(path), search, headers);
    return path;
}

}  // namespace

std::string gather_includes(const std::string& source, const std::string& folder,
                            const std::vector<std::string>& search, Headers& headers) {
    std::string rewritten;
    for (std::string_view rest = source; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        const std::string_view name = quoted_include(line);
        const std::string path =
            name.empty() ? "" : gather_header(std::string(name), folder, search, headers);
        std::string changed(line);
        if (!path.empty())
            changed.replace(static_cast<std::size_t>(name.data() - line.data()), name.size(), path);
        rewritten += changed;
        rewritten += '\n';
    }
    return rewritten;
}

}  // namespace sluice::runtime
