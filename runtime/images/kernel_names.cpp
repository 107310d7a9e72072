#include "runtime/images/symbols.hpp"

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

}  // namespace sluice::runtime
