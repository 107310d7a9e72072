// sluice run: becomes another program, with the shim's auditor in its loader.
#include <sluice/sluice.hpp>

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "commands.hpp"

namespace sluice::cli {
namespace {

// As a shell reports them.
constexpr int cannot_start_status = 126;
constexpr int not_found_status = 127;

/// Leaves an empty trace, which is right for a program that never gets to CUDA, unless another process is
/// writing the file, or may have written it in this run. Gives the full path.
std::string begin_trace(const std::string& given, bool is_new_run) {
    std::string path = std::filesystem::absolute(given);
    // The library knows what may be replaced.
    configure("trace", path);
    if (!is_new_run && !std::filesystem::is_empty(path)) return path;
    const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    const bool is_taken = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (file < 0 || (!is_taken && (ftruncate(file, 0) != 0 || write(file, "[]\n", 3) != 3)))
        throw std::system_error(errno, std::generic_category(), "cannot write the trace '" + given + "'");
    close(file);
    return path;
}

// NOLINTBEGIN(concurrency-mt-unsafe): this subcommand starts no thread
void set_variable(const char* name, const std::string& value) {
    if (setenv(name, value.c_str(), 1) != 0) throw std::system_error(errno, std::generic_category(), name);
}

/// Puts the library first in one of the loader's lists, unless it is there.
void add_library(const char* variable, const std::string& library) {
    const char* const given = std::getenv(variable);
    const std::string others = given != nullptr ? given : "";
    if ((':' + others + ':').find(':' + library + ':') != std::string::npos) return;
    set_variable(variable, others.empty() ? library : library + ':' + others);
}

/// Names it, so that its processes know one another's traces. False within a run, which this is then part of.
bool begin_run() {
    if (std::getenv("SLUICE_RUN_ID") != nullptr) return false;
    std::random_device random;
    set_variable("SLUICE_RUN_ID", std::to_string(std::uint64_t{random()} << 32U | random()));
    return true;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

std::string find_auditor() {
    // The loader skips a longer one, and says nothing.
    constexpr std::size_t longest_path = 254;
    const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    std::string path = prefix / "lib/sluice/libsluice_auditor.so";
    if (!std::filesystem::is_regular_file(path)) {
        throw std::runtime_error("the shim is missing: there is no " + path +
                                 "; build sluice_shim, and keep bin and lib side by side");
    }
    if (path.find(':') != std::string::npos || path.size() > longest_path) {
        throw std::runtime_error(
            "the shim's path, '" + path +
            "', holds a colon or is over 254 bytes, which LD_AUDIT cannot take; move Sluice");
    }
    return path;
}

void put_shim_in_place() {
    const std::string auditor = find_auditor();
    // Before this version, any auditor slows every call between libraries.
    if (strverscmp(gnu_get_libc_version(), "2.35") >= 0) return add_library("LD_AUDIT", auditor);
    const std::string stand_in = std::filesystem::path(auditor).replace_filename("libcuda.so.1");
    if (stand_in.find(' ') != std::string::npos)
        throw std::runtime_error("the shim's path, '" + stand_in +
                                 "', holds a space, which needs glibc 2.35; move Sluice");
    add_library("LD_PRELOAD", stand_in);
}

void become(std::span<char*> program) {
    execvp(program.front(), program.data());
    const int error = errno;
    std::cerr << "sluice: cannot run '" << program.front() << "': " << std::generic_category().message(error)
              << '\n';
    std::_Exit(error == ENOENT ? not_found_status : cannot_start_status);
}

std::span<char*> program_in(std::span<char*> arguments) {
    if (arguments.size() < 2 ||
        (std::string_view(arguments[1]) != "run" && std::string_view(arguments[1]) != "compare"))
        return {};
    // The program is the first word that is neither an option nor the value of one.
    for (std::size_t index = 2; index != arguments.size(); ++index) {
        const std::string_view word = arguments[index];
        if (word == "--") return arguments.subspan(index + 1);
        if (!word.starts_with('-')) return arguments.subspan(index);
        if ((word == "--trace" || word == "--runs") && index + 1 != arguments.size()) ++index;
    }
    return {};
}

void add_run(CLI::App& app, std::span<char*> program) {
    CLI::App* const command = app.add_subcommand("run", "Run an unmodified CUDA program through the shim");
    command->footer("The program comes last: sluice run [OPTIONS] -- PROGRAM [ARGUMENT...]");
    const CLI::Option* const report =
        command->add_flag("--report")
            ->description("At exit, print what was queued and batched, and what limits the program");
    const CLI::Option* const trace = command->add_option("--trace")
                                         ->description("Write a timeline that Perfetto opens")
                                         ->type_name("FILE");
    const CLI::Option* const any_thread =
        command->add_flag("--any-thread")->description("Make the context last chosen hold on every thread");
    command->callback([=] {
        if (program.empty()) throw CLI::RequiredError("A program to run");
        put_shim_in_place();
        const bool is_new_run = begin_run();
        if (report->count() != 0) set_variable("SLUICE_REPORT", "1");
        if (trace->count() != 0)
            set_variable("SLUICE_TRACE", begin_trace(trace->as<std::string>(), is_new_run));
        if (any_thread->count() != 0) set_variable("SLUICE_ANY_THREAD", "1");
        // With no process in between, the exit status and signals need no passing on.
        become(program);
    });
}

}  // namespace sluice::cli
