// The subcommands, one file each. A subcommand reports a failure by throwing.
#pragma once

#include <CLI/CLI.hpp>

#include <span>

namespace sluice::cli {

/// Of SLUICE_* variables, on standard error.
void point_out_misspellings();

void add_demo(CLI::App& app);
void add_info(CLI::App& app);

/// The end of a `sluice run` or `sluice compare` command line that belongs to the program, or nothing for
/// another subcommand. The parser must not see it: it would split "[a,b]" and take "--help" for its own.
std::span<char*> program_in(std::span<char*> arguments);

/// `program` is followed by a null pointer, as the end of argv is.
void add_run(CLI::App& app, std::span<char*> program);
void add_compare(CLI::App& app, std::span<char*> program);

/// The library that puts the shim in place.
std::string find_auditor();
/// For programs that this process starts from now on.
void put_shim_in_place();
[[noreturn]] void become(std::span<char*> program);

}  // namespace sluice::cli
