#include <algorithm>
#include <array>

#include "runtime/images/symbols.hpp"

#include "ir/text.hpp"
#include "workers/base/trace/event.hpp"

namespace sluice::runtime {
namespace {

/// Without spaces, or the letters that give a number's type, as in 256u.
std::string comparable(std::string_view name) {
    std::string plain;
    bool is_in_number = false;
    char previous = ' ';
    for (const char letter : name) {
        const bool is_digit = letter >= '0' && letter <= '9';
        const bool is_suffix =
            is_in_number && std::string_view("uUlL").find(letter) != std::string_view::npos;
        const bool may_begin_number = std::string_view(" <,-").find(previous) != std::string_view::npos;
        is_in_number = is_suffix || (is_digit && (is_in_number || may_begin_number));
        if (letter != ' ' && !is_suffix) plain += letter;
        previous = letter;
    }
    return plain;
}

}  // namespace

std::string spelling_of(const std::string& mangled) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    std::string name = trace::demangled(mangled);
    for (std::size_t at = 0; (at = name.find(anonymous, at)) != std::string::npos;)
        name.erase(at, anonymous.size());
    return name.starts_with("void ") ? name.substr(name.find(' ') + 1) : name;
}

bool is_spelt(const std::string& mangled, std::string_view name) {
    const std::string full = comparable(spelling_of(mangled));
    const std::string wanted = comparable(name);
    return full == wanted || full.starts_with(wanted + "(");
}

std::vector<std::string> types_by_name(const std::string& mangled) {
    const std::string name = trace::demangled(mangled);
    std::vector<std::string> types;
    if (!name.ends_with(')') || name.ends_with("()")) return types;
    // From the end, since what stands before the parameters may have brackets too.
    std::size_t end = name.size() - 1;
    int depth = 0;
    for (std::size_t at = end; at-- > 0 && depth >= 0;) {
        depth += std::string_view(")>]}").find(name[at]) != std::string_view::npos ? 1 : 0;
        depth -= std::string_view("(<[{").find(name[at]) != std::string_view::npos ? 1 : 0;
        if (depth > 0 || (depth == 0 && name[at] != ',')) continue;
        types.emplace_back(trimmed(std::string_view(name).substr(at + 1, end - at - 1)));
        end = at;
    }
    return {types.rbegin(), types.rend()};
}

std::vector<NumberKind> kinds_by_name(const std::string& mangled) {
    constexpr std::array integers{"bool",  "char",           "signed char", "unsigned char",
                                  "short", "unsigned short", "int",         "unsigned int",
                                  "long",  "unsigned long",  "long long",   "unsigned long long"};
    std::vector<NumberKind> kinds;
    for (const std::string& type : types_by_name(mangled)) {
        const bool is_integer = type.ends_with('*') || std::ranges::count(integers, type) != 0;
        kinds.push_back(type == "float" || type == "double" ? NumberKind::real
                        : is_integer                        ? NumberKind::integer
                                                            : NumberKind::unknown);
    }
    return kinds;
}

}  // namespace sluice::runtime
