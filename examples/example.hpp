// What the examples share that is not their subject. Without a GPU, run any of them with SLUICE_DRIVER=host.
#pragma once

#include <sluice/sluice.hpp>

#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

namespace example {

/// Says that this machine cannot run the example.
struct Skipped : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, const std::string& complaint) {
    if (!holds) throw std::runtime_error(complaint);
}

inline void require_two_devices() {
    if (sluice::driver_info().device_count < 2)
        throw Skipped("this needs two devices: SLUICE_DEVICES=cuda:0,cuda:0 makes two of one GPU");
}

inline bool is_on_host() { return sluice::driver_info().is_host != 0; }

inline std::filesystem::path kernel_directory() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib/kernels";
}

/// Loads a module that was built beside this program, in the form that the device runs.
inline sluice::Module load_kernels(sluice::Device device, const std::string& name = "example_kernels") {
    return device.load_module_file(kernel_directory() / (name + (is_on_host() ? ".host" : ".fatbin")));
}

/// Gives the program's exit status. Test runners take 77 to mean "skipped".
inline int run(void (*body)()) try {
    body();
    return 0;
} catch (const Skipped& reason) {
    std::cerr << reason.what() << '\n';
    return 77;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}

}  // namespace example
