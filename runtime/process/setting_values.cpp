#include "runtime/process/setting_values.hpp"

#include <charconv>

namespace sluice::runtime {
namespace {

bool is_any_of(std::string_view value, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, lower_case(value)) != words.end();
}

}  // namespace

std::string_view bare_value(std::string_view value) {
    value = trimmed(value);
    const bool is_quoted =
        value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'');
    return is_quoted ? value.substr(1, value.size() - 2) : value;
}

std::optional<bool> as_switch(std::string_view value) {
    if (is_any_of(value, {"1", "on", "true", "yes"})) return true;
    if (is_any_of(value, {"0", "off", "false", "no", "none"})) return false;
    return std::nullopt;
}

Expected<std::uint64_t> read_size(std::string_view value, std::uint64_t least, std::uint64_t most) {
    double number = -1;
    const char* const end = value.data() + value.size();
    const char* const rest = std::from_chars(value.data(), end, number, std::chars_format::fixed).ptr;
    const std::string suffix = lower_case(trimmed({rest, end}));
    const std::size_t unit =
        suffix.empty() ? std::string::npos : std::string_view("kmg").find(suffix.front());
    const bool has_unit = unit != std::string::npos;
    if (has_unit) number *= static_cast<double>(std::uint64_t{1} << (10 * (unit + 1)));
    // With no unit, a point may be meant to set off thousands.
    const bool is_clear = has_unit
                              ? is_any_of(suffix.substr(1), {"", "b", "ib"})
                              : is_any_of(suffix, {"", "b"}) && value.find('.') == std::string_view::npos;
    if (is_clear && number >= static_cast<double>(least) && number <= static_cast<double>(most))
        return static_cast<std::uint64_t>(number);
    return failure(Code::invalid_setting, "expected a number from ", least, " to ", most,
                   ", which may end in K, M or G");
}

Expected<std::vector<int>> read_devices(std::string_view value) {
    constexpr std::string_view prefix = "cuda:";
    constexpr std::string_view separators = ",; \t";
    std::vector<int> ordinals;
    const std::string lower = lower_case(value);
    if (lower == "all") return ordinals;
    std::string_view rest = trimmed(lower, separators);
    do {
        if (rest.starts_with(prefix)) rest = trimmed(rest.substr(prefix.size()));
        const std::string_view item = rest.substr(0, rest.find_first_of(separators));
        int& ordinal = ordinals.emplace_back(-1);
        if (std::from_chars(item.data(), item.data() + item.size(), ordinal).ptr !=
                item.data() + item.size() ||
            ordinal < 0) {
            return failure(Code::invalid_setting, "expected a list such as cuda:0,cuda:1, or all");
        }
        rest = trimmed(rest.substr(item.size()), separators);
    } while (!rest.empty());
    return ordinals;
}

Expected<std::string> read_path(std::string_view value, std::initializer_list<std::string_view> usual) {
    if (as_switch(value) == true) return failure(Code::invalid_setting, "expected the path of a file");
    return std::string(as_switch(value) == false || is_any_of(value, usual) ? "" : value);
}

}  // namespace sluice::runtime
