#include "workers/base/trace/event.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace sluice::trace {
namespace {

/// Templates' names run to kilobytes.
constexpr std::size_t most_name_bytes = 240;

}  // namespace

std::string demangled(std::string name) {
    if (!name.starts_with("_Z")) return name;
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    return plain ? plain.get() : name;
}

std::string readable(std::string_view names) {
    std::string joined;
    for (std::size_t start = 0; start <= names.size();) {
        const std::string_view raw = names.substr(start, names.find('\0', start) - start);
        const std::string name = demangled(std::string(raw));
        joined += (start == 0 ? "" : ", ") + name.substr(0, most_name_bytes);
        if (name.size() > most_name_bytes) joined += "...";
        start += raw.size() + 1;
    }
    return joined;
}

}  // namespace sluice::trace
