#include <unistd.h>

#include <iostream>

#include "commands.hpp"
#include "runtime/process/setting_names.hpp"

namespace sluice::cli {

void point_out_misspellings() {
    using namespace runtime;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable =
            std::string_view(*entry).substr(0, std::string_view(*entry).find('='));
        const std::string name = lower_case(variable);
        if (!name.starts_with(lower_case(variable_prefix))) continue;
        const std::string_view meant = likely_meant(name.substr(variable_prefix.size()));
        if (meant.empty()) continue;
        std::cerr << "sluice: " << variable << " is no setting, and is ignored; did you mean "
                  << variable_of(meant) << "?\n";
    }
}

}  // namespace sluice::cli
