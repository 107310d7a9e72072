#include "runtime/libraries/compiler.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "runtime/images/image.hpp"
#include "runtime/images/image_formats.hpp"
#include "runtime/libraries/loader.hpp"

namespace sluice::runtime {
namespace {

/// As in GCC, and so in nvcc.
constexpr std::size_t most_nested_headers = 200;

/// The name in an #include line, with its quotes or brackets. Empty for any other line.
std::string_view included_name(std::string_view line) {
    for (const std::string_view word : {"#", "include"}) {
        line = trimmed(line);
        if (!line.starts_with(word)) return {};
        line.remove_prefix(word.size());
    }
    line = trimmed(line);
    if (!line.starts_with('"') && !line.starts_with('<')) return {};
    return line.substr(0, line.find(line.front() == '<' ? '>' : '"', 1) + 1);
}

/// Empty if there is no such file. A link keeps its own folder, which is where its includes are looked for.
std::string header_path(const std::string& folder, std::string name) {
    std::ranges::replace(name, '\\', '/');
    auto base = native_path(folder);
    auto relative = native_path(name);
    if (!base.ok() || !relative.ok()) return {};
    const std::filesystem::path joined = *base / *relative;
    std::error_code error;
    if (!std::filesystem::exists(joined, error) || std::filesystem::is_directory(joined, error)) return {};
    const std::u8string found =
        (std::filesystem::canonical(joined.parent_path(), error) / joined.filename()).generic_u8string();
    return {found.begin(), found.end()};
}

struct SourceFile {
    struct Include {
        /// Within `text`.
        std::string_view name;
        SourceFile* header;
    };

    std::string path;
    std::size_t depth = 0;
    std::string text;
    std::vector<Include> includes = {};
    std::vector<SourceFile*> includers = {};
    bool is_from_memory = false;
};

/// Goes breadth first, so that a header's depth is the least that it is included at.
class Survey {
public:
    Survey(const std::string& source, const std::string& folder, const std::vector<std::string>& search)
        : search_(search), bytes_(source.size()) {
        files.push_back({.path = folder, .text = source, .is_from_memory = true});
        // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
        for (std::size_t index = 0; index != files.size(); ++index) follow_includes(files[index]);
        std::vector<SourceFile*> changed;
        for (SourceFile& file : files) {
            if (file.is_from_memory) changed.push_back(&file);
        }
        // NVRTC takes a header from memory only by its very name, so whatever includes one changes too.
        for (std::size_t index = 0; index != changed.size(); ++index) {
            for (SourceFile* includer : changed[index]->includers) {
                if (!std::exchange(includer->is_from_memory, true)) changed.push_back(includer);
            }
        }
    }

    /// The source is the first.
    std::deque<SourceFile> files;

private:
    void follow_includes(SourceFile& file) {
        for (std::string_view rest = file.text; !rest.empty();) {
            const std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(line.size() + 1, rest.size()));
            const std::string_view name = included_name(line);
            const std::string path = name.empty() ? "" : locate(name, folder_of(file.path));
            if (path.empty() || path.find('"') != std::string::npos) continue;
            SourceFile*& header = by_path_[path];
            if (header == nullptr) read(*(header = &files.emplace_back()), path, file.depth + 1);
            header->includers.push_back(&file);
            file.includes.push_back({name, header});
            file.is_from_memory |= name.find('\\') != std::string_view::npos;
        }
    }

    [[nodiscard]] std::string locate(std::string_view delimited, const std::string& folder) const {
        const std::string name(delimited.substr(1, delimited.size() - 2));
        std::string path = delimited.front() == '"' && !folder.empty() ? header_path(folder, name) : "";
        for (auto next = search_.begin(); path.empty() && next != search_.end(); ++next)
            path = header_path(*next, name);
        return path;
    }

    void read(SourceFile& file, const std::string& path, std::size_t depth) {
        file.path = path;
        file.depth = depth;
        const Status status = read_text(file);
        if (status.ok()) return;
        file.text = "#error " + status.message();
        std::ranges::replace_if(
            file.text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
        file.is_from_memory = true;
    }

    Status read_text(SourceFile& file) {
        if (file.depth > most_nested_headers)
            return failure(Code::invalid_module, "headers are nested more than ", most_nested_headers,
                           " deep");
        SLUICE_LET(bytes, read_file(file.path, most_source_bytes - std::min(bytes_, most_source_bytes)));
        bytes_ += bytes.size();
        SLUICE_LET(text, text_for_nvrtc(as_text(bytes)));
        // NVRTC does not say how it takes paths there.
        const auto is_beyond_ascii = [](unsigned char letter) { return letter >= 0x80; };
        file.is_from_memory =
            text != as_text(bytes) || (is_windows && std::ranges::any_of(file.path, is_beyond_ascii));
        file.text = std::move(text);
        return {};
    }

    const std::vector<std::string>& search_;
    std::map<std::string, SourceFile*> by_path_;
    std::size_t bytes_;
};

std::string with_full_paths(const SourceFile& file) {
    std::string rewritten;
    const char* copied = file.text.data();
    for (const auto& [name, header] : file.includes) {
        // One that NVRTC finds by searching can go on with #include_next.
        if (name.front() == '<' && !header->is_from_memory && name.find('\\') == std::string_view::npos)
            continue;
        rewritten += text(std::string_view(copied, name.data()), "\"", header->path, "\"");
        copied = name.data() + name.size();
    }
    return rewritten + copied;
}

}  // namespace

Sources gather_sources(const std::string& source, const std::string& folder,
                       const std::vector<std::string>& search) {
    const Survey survey(source, folder, search);
    Sources sources;
    for (const SourceFile& file : survey.files) {
        sources.digest = sources.digest * 31 + std::hash<std::string>()(file.text);
        if (file.is_from_memory)
            (file.depth == 0 ? sources.main : sources.headers[file.path]) = with_full_paths(file);
    }
    return sources;
}

}  // namespace sluice::runtime
