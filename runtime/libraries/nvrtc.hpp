// Calls NVRTC, which is loaded on first use.
#pragma once

#include "runtime/libraries/includes.hpp"

namespace sluice::runtime {

/// For a cubin of that architecture (90 for sm_90); or if NVRTC is older than it, for the nearest PTX.
Expected<std::string> architecture_option(int wanted);

struct Compiled {
    /// Empty if the options ask for PTX.
    std::string cubin;
    std::string ptx;
    /// Of the instance.
    std::string mangled_name;

    [[nodiscard]] const std::string& image() const { return cubin.empty() ? ptx : cubin; }
};

/// `name` is the source's, in messages. `instance`, unless empty, names a kernel to instantiate. `log`
/// receives the compiler's, whatever the outcome.
Expected<Compiled> run_nvrtc(const Sources& sources, const std::string& name,
                             const std::vector<std::string>& words, const std::string& instance,
                             std::string& log);

}  // namespace sluice::runtime
