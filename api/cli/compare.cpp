// sluice compare: times a program with and without the shim, and checks that it does the same.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <memory>
#include <optional>
#include <system_error>

#include "commands.hpp"

namespace sluice::cli {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct Outcome {
    double seconds = 0;
    /// As a shell reports it.
    int status = 0;
    /// A hash of each line of standard output.
    std::vector<std::size_t> lines;
};

void check(bool has_succeeded, const char* what) {
    if (!has_succeeded) throw std::system_error(errno, std::generic_category(), what);
}

File temporary_file() {
    File file(std::tmpfile(), std::fclose);
    check(file != nullptr, "cannot make a temporary file");
    return file;
}

std::ifstream reopen(const File& file) {
    return std::ifstream("/proc/self/fd/" + std::to_string(fileno(file.get())));
}

/// It is saved, so that every run reads the same.
File save_input(bool is_wanted) {
    File file = temporary_file();
    std::array<char, 65536> piece{};
    while (const std::size_t size = is_wanted ? std::fread(piece.data(), 1, piece.size(), stdin) : 0)
        check(std::fwrite(piece.data(), 1, size, file.get()) == size, "cannot save the input");
    return file;
}

Outcome run_once(std::span<char*> program, bool has_shim, const File& input) {
    const File output = temporary_file();
    const File errors = temporary_file();
    check(std::fflush(input.get()) == 0 && lseek(fileno(input.get()), 0, SEEK_SET) == 0,
          "cannot read the saved input");
    const auto began = std::chrono::steady_clock::now();
    const pid_t child = fork();
    check(child >= 0, "cannot start a process");
    if (child == 0) {
        dup2(fileno(input.get()), STDIN_FILENO);
        dup2(fileno(output.get()), STDOUT_FILENO);
        dup2(fileno(errors.get()), STDERR_FILENO);
        if (has_shim) put_shim_in_place();
        become(program);
    }
    int ending = 0;
    check(waitpid(child, &ending, 0) == child, "cannot wait for the program");
    Outcome outcome{std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(),
                    WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending),
                    {}};
    std::ifstream printed = reopen(output);
    for (std::string line; std::getline(printed, line);)
        outcome.lines.push_back(std::hash<std::string>()(line));
    std::ifstream complaints = reopen(errors);
    for (std::string line; std::getline(complaints, line);) {
        if (outcome.status != 0 || line.starts_with("sluice: ")) std::cerr << line << '\n';
    }
    return outcome;
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void print_times(const std::vector<Outcome>& plain, const std::vector<Outcome>& shimmed) {
    std::array<std::vector<double>, 3> columns;
    auto& [without, with, ratios] = columns;
    for (std::size_t run = 0; run != plain.size(); ++run) {
        without.push_back(plain[run].seconds);
        with.push_back(shimmed[run].seconds);
        ratios.push_back(without.back() / with.back());
    }
    const auto [least, most] = std::ranges::minmax(ratios);
    std::cout << std::fixed << std::setprecision(3) << "plain    " << median(without) << " s\nshim     "
              << median(with) << " s\nratio    " << std::setprecision(2) << median(ratios) << "x, from "
              << least << " to " << most << ": "
              << (least > 1  ? "faster with the shim"
                  : most < 1 ? "slower with the shim"
                             : "no clear difference")
              << '\n';
}

/// Lines that differ among plain runs, such as timings, show nothing. Returns whether the rest agree.
bool print_agreement(const std::vector<Outcome>& plain, const std::vector<Outcome>& shimmed) {
    const auto all_have = [&](const std::vector<Outcome>& runs, auto part) {
        return std::ranges::all_of(runs,
                                   [&](const Outcome& run) { return part(run) == part(plain.front()); });
    };
    const auto status = [](const Outcome& run) { return run.status; };
    const bool ends_alike = all_have(plain, status) && all_have(shimmed, status);
    std::cout << "status   " << (ends_alike ? "the same, " + std::to_string(plain.front().status) : "DIFFERS")
              << '\n';

    std::size_t count = plain.front().lines.size();
    for (const Outcome& run : shimmed) count = std::max(count, run.lines.size());
    std::size_t varying = 0;
    for (std::size_t index = 0; index != count; ++index) {
        const auto line = [index](const Outcome& run) {
            return index < run.lines.size() ? std::optional(run.lines[index]) : std::nullopt;
        };
        if (!all_have(plain, line)) {
            ++varying;
        } else if (!all_have(shimmed, line)) {
            std::cout << "output   DIFFERS, first at line " << index + 1 << ", which may only be a time\n";
            return false;
        }
    }
    std::cout << "output   the same";
    if (varying > 0)
        std::cout << ", but for " << varying << " of " << count << " lines that also vary without the shim";
    std::cout << '\n';
    return ends_alike;
}

void compare(std::span<char*> program, std::size_t runs, bool has_input) {
    const File input = save_input(has_input);
    std::array<std::vector<Outcome>, 2> outcomes;
    for (std::size_t run = 0; run != 2 * runs; ++run) {
        // Each goes first in turn, so that neither always finds the caches warm.
        const std::size_t side = (run + run / 2) % 2;
        const Outcome& outcome = outcomes.at(side).emplace_back(run_once(program, side == 1, input));
        if (run == 0 && outcome.status != 0)
            throw std::runtime_error("the program fails without the shim, with status " +
                                     std::to_string(outcome.status));
        std::cerr << "run " << run + 1 << " of " << 2 * runs << (side == 1 ? ", shim:  " : ", plain: ")
                  << std::fixed << std::setprecision(3) << outcome.seconds << " s\n";
    }
    print_times(outcomes[0], outcomes[1]);
    if (!print_agreement(outcomes[0], outcomes[1])) throw std::runtime_error("the runs did not agree");
}

}  // namespace

void add_compare(CLI::App& app, std::span<char*> program) {
    CLI::App* const command = app.add_subcommand("compare", "Time a CUDA program with and without the shim");
    command->footer("The program comes last: sluice compare [OPTIONS] -- PROGRAM [ARGUMENT...]");
    const auto runs = std::make_shared<std::size_t>(5);
    command->add_option("--runs", *runs, "How many times to run it each way")
        ->check(CLI::Range(2, 1000))
        ->capture_default_str();
    const CLI::Option* const input = command->add_flag("--input")->description(
        "Give each run this command's standard input, rather than none");
    command->callback([=] {
        if (program.empty()) throw CLI::RequiredError("A program to run");
        std::ignore = find_auditor();
        compare(program, *runs, input->count() != 0);
    });
}

}  // namespace sluice::cli
