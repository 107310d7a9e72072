#include "runtime/images/symbols.hpp"

#include <algorithm>

#include "ir/text.hpp"

namespace sluice::runtime {
namespace {

bool is_word_letter(char letter) {
    return (letter >= '0' && letter <= '9') || ((letter | ' ') >= 'a' && (letter | ' ') <= 'z') ||
           letter == '_' || letter == '$';
}

/// Where it next stands as a whole word.
std::size_t find_word(std::string_view ptx, std::string_view word, std::size_t from) {
    for (; (from = ptx.find(word, from)) != std::string_view::npos; ++from) {
        const std::size_t end = from + word.size();
        if ((from == 0 || !is_word_letter(ptx[from - 1])) && (end == ptx.size() || !is_word_letter(ptx[end])))
            break;
    }
    return from;
}

struct PtxFunction {
    std::size_t start;
    /// Empty for a device function.
    std::string_view kernel;
};

/// In the order of the text.
std::vector<PtxFunction> ptx_functions(std::string_view ptx) {
    constexpr std::size_t longest_comment = 200;
    std::vector<PtxFunction> functions;
    for (const std::string_view keyword : {".entry", ".func"}) {
        for (std::size_t at = 0; (at = find_word(ptx, keyword, at)) != std::string_view::npos; ++at) {
            const std::string_view before = ptx.substr(0, at).substr(at - std::min(at, longest_comment));
            if (before.substr(before.rfind('\n') + 1).find("//") != std::string_view::npos) continue;
            const std::string_view rest = trimmed(ptx.substr(at + keyword.size()));
            const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_word_letter));
            functions.push_back({at, keyword == ".entry" ? name : ""});
        }
    }
    std::ranges::sort(functions, {}, &PtxFunction::start);
    return functions;
}

}  // namespace

std::vector<std::string_view> ptx_kernels(std::string_view ptx) {
    std::vector<std::string_view> kernels;
    for (const PtxFunction& function : ptx_functions(ptx)) {
        if (!function.kernel.empty()) kernels.push_back(function.kernel);
    }
    return kernels;
}

std::vector<std::string_view> ptx_kernels_using(std::string_view ptx, std::string_view word) {
    std::vector<std::string_view> kernels;
    if (find_word(ptx, word, 0) == std::string_view::npos) return kernels;
    const std::vector<PtxFunction> functions = ptx_functions(ptx);
    for (std::size_t index = 0; index != functions.size(); ++index) {
        const std::size_t end = index + 1 != functions.size() ? functions[index + 1].start : ptx.size();
        std::string_view body = ptx.substr(0, end).substr(functions[index].start);
        // A declaration has none, and the module's variables may follow it.
        const std::size_t opening = body.find_first_of("{;");
        if (opening == std::string_view::npos || (body[opening] == ';' && functions[index].kernel.empty()))
            continue;
        if (find_word(body, word, opening) == std::string_view::npos) continue;
        if (functions[index].kernel.empty()) return ptx_kernels(ptx);
        kernels.push_back(functions[index].kernel);
    }
    return kernels;
}

std::vector<std::string_view> ptx_variables(std::string_view ptx) {
    std::vector<std::string_view> variables;
    for (std::size_t at = 0; (at = ptx.find("\n.", at)) != std::string_view::npos; ++at) {
        const std::string_view declared = trimmed(ptx.substr(at, ptx.find_first_of("([=;\n", at + 1) - at));
        if (std::min(find_word(declared, ".global", 0), find_word(declared, ".const", 0)) ==
            std::string_view::npos)
            continue;
        const std::string_view name = declared.substr(declared.rfind(' ') + 1);
        // The compiler's own hold strings and tables, and are never written.
        const auto begins_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
        if (std::ranges::none_of(std::array{"$", "__unnamed_", "__cudart_", "__const_"}, begins_name))
            variables.push_back(name);
    }
    return variables;
}

std::map<std::string, std::vector<NumberKind>, std::less<>> kinds_in_ptx(std::string_view ptx) {
    std::map<std::string, std::vector<NumberKind>, std::less<>> all;
    for (const PtxFunction& function : ptx_functions(ptx)) {
        if (function.kernel.empty()) continue;
        const std::string_view list =
            ptx.substr(0, ptx.find_first_of("){;", function.start)).substr(function.start);
        std::vector<NumberKind> kinds;
        for (std::size_t at = 0; (at = find_word(list, ".param", at)) != std::string_view::npos; ++at) {
            // Arrays of bytes begin with their alignment, and plain bits may be anything.
            const std::string_view type = trimmed(list.substr(at + std::string_view(".param").size()));
            const bool is_integer = type.starts_with(".u") || type.starts_with(".s");
            kinds.push_back(type.starts_with(".f32") || type.starts_with(".f64") ? NumberKind::real
                            : is_integer                                         ? NumberKind::integer
                                                                                 : NumberKind::unknown);
        }
        all[std::string(function.kernel)] = kinds;
    }
    return all;
}

}  // namespace sluice::runtime
