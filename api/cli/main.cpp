#include <sluice/sluice.h>

#include <iostream>
#include <string>

#include "commands.hpp"

namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

int run(int argc, char** argv) {
    CLI::App app("Sluice, a command-queue runtime for CUDA.", "sluice");
    app.set_version_flag("--version", std::string("sluice ") + sluice_version());
    // Requiring one would report a misspelt subcommand as a missing one.
    app.require_subcommand(0, 1);
    sluice::cli::add_demo(app);
    sluice::cli::add_info(app);
    const auto program = sluice::cli::program_in({argv, argv + argc});
    sluice::cli::add_run(app, program);
    sluice::cli::add_compare(app, program);
    app.parse_complete_callback(sluice::cli::point_out_misspellings);
    try {
        app.parse(argc - static_cast<int>(program.size()), argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : usage_status;
    }
    if (!app.get_subcommands().empty()) return 0;
    std::cerr << app.help();
    return usage_status;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception& error) {
        std::cerr << "sluice: " << error.what() << '\n';
        return failure_status;
    }
}
