#include "runtime/libraries/compiler.hpp"

#include <algorithm>

#include "runtime/process/setting_values.hpp"
#include "workers/base/platform/output_file.hpp"

namespace sluice::runtime {
namespace {

constexpr std::size_t most_option_bytes = std::size_t{1} << 20U;

bool begins_option(std::string_view rest) {
    if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
    const std::size_t dashes = rest.find_first_not_of('-');
    return (dashes == 1 || dashes == 2) && (rest[dashes] | ' ') >= 'a' && (rest[dashes] | ' ') <= 'z';
}

/// Where the quote or bracket that opens there is closed. One that never is, as in O'Neil, is a mere letter.
std::vector<std::size_t> closings_in(std::string_view line) {
    std::vector<std::size_t> closings(line.size(), 0);
    std::vector<std::size_t> brackets;
    for (std::size_t at = 0; at != line.size(); ++at) {
        const bool starts_value =
            at == 0 || std::string_view(" \t=(,I").find(line[at - 1]) != std::string_view::npos;
        if (line[at] == '"' || (line[at] == '\'' && starts_value)) {
            if (const std::size_t end = line.find(line[at], at + 1); end != std::string_view::npos)
                at = closings[at] = end;
        } else if (line[at] == '(') {
            brackets.push_back(at);
        } else if (line[at] == ')' && !brackets.empty()) {
            closings[brackets.back()] = at;
            brackets.pop_back();
        }
    }
    return closings;
}

void split_line(std::string_view line, std::vector<std::string_view>& options) {
    const std::vector<std::size_t> closings = closings_in(line);
    std::size_t start = 0;
    for (std::size_t at = 0; at != line.size(); at = std::max(at, closings[at]) + 1) {
        if ((line[at] != ' ' && line[at] != '\t') || !begins_option(line.substr(at + 1))) continue;
        options.push_back(line.substr(start, at - start));
        start = at;
    }
    options.push_back(line.substr(start));
}

void add_option(std::string_view option, CompilerOptions& options, std::vector<std::string>& system_folders) {
    const bool is_short = option.starts_with("-I") || option.starts_with("-D") || option.starts_with("-U");
    const std::string_view name = option.substr(0, is_short ? 2 : option.find_first_of("= \t"));
    std::string_view value = trimmed(option.substr(name.size()));
    if (value.starts_with('=')) value = trimmed(value.substr(1));
    // Quotes within a macro's value are part of it.
    value = bare_value(value);
    options.names_architecture |= name == "-arch" || name == "--gpu-architecture";
    if (name == "-I" || name == "--include-path" || name == "-isystem") {
        std::vector<std::string>& folders = name == "-isystem" ? system_folders : options.include_folders;
        folders.push_back(platform::absolute_path(std::string(value)));
    } else {
        options.words.push_back(value.empty() ? std::string(name) : text(name, "=", value));
    }
}

}  // namespace

Expected<CompilerOptions> parse_compiler_options(std::string_view given) {
    if (given.size() > most_option_bytes)
        return failure(Code::invalid_argument, "the options have ", given.size(), " bytes, and the limit is ",
                       most_option_bytes);
    SLUICE_LET(lines, text_for_nvrtc(given));
    std::vector<std::string_view> each;
    for (std::string_view rest = lines; !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        // As a command that goes over several lines is pasted.
        line = trimmed(line);
        split_line(line.substr(0, line.size() - (line.ends_with(" \\") ? 1 : 0)), each);
    }
    CompilerOptions options;
    std::vector<std::string> system_folders;
    for (const std::string_view option : each) {
        if (!bare_value(option).empty()) add_option(bare_value(option), options, system_folders);
    }
    // nvcc searches those last, wherever they stand.
    options.include_folders.insert(options.include_folders.end(), system_folders.begin(),
                                   system_folders.end());
    return options;
}

}  // namespace sluice::runtime
