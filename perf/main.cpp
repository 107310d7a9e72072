// sluice-bench: Sluice against plain CUDA doing the same work in the same process.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>

#include "harness/json_report.hpp"
#include "harness/table.hpp"
#include "rows/rows.hpp"

namespace sluice::perf {
namespace {

bool is_named(const Row& row, const std::string& name) {
    constexpr std::array families{"sweep", "shim", "use", "length", "cg", "stencil"};
    return row.id == name || (std::ranges::count(families, name) != 0 && row.id.starts_with(name + "_"));
}

std::vector<Row> choose_rows(const std::vector<std::string>& names) {
    std::vector<Row> rows = all_rows();
    for (const std::string& name : names) {
        if (std::ranges::none_of(rows, [&](const Row& row) { return is_named(row, name); })) {
            throw std::runtime_error("no row is named '" + name + "': --list shows them");
        }
    }
    if (names.empty()) return rows;
    std::erase_if(rows, [&](const Row& row) {
        return std::ranges::none_of(names, [&](const std::string& name) { return is_named(row, name); });
    });
    return rows;
}

/// False if any row failed. A missed target is a measurement, not a failure.
bool run_rows(const std::vector<Row>& rows, const std::string& json_path) {
    Gpu gpu;
    std::vector<Result> results;
    // Saving throughout finds a bad path at once, and keeps the rows of a run that is cut short.
    const auto save = [&] {
        if (!json_path.empty()) write_json(json_path, gpu.name(), results);
    };
    save();
    print_heading(gpu.name());
    for (const Row& row : rows) {
        print_result(results.emplace_back(run_row(row, gpu)));
        save();
    }
    const auto failed = std::ranges::count_if(results, [](const Result& row) { return !row.error.empty(); });
    std::cout << "\nRows: " << results.size()
              << ". Missed: " << std::ranges::count(results, false, &Result::met) << ". Failed: " << failed
              << ".\n";
    return failed == 0;
}

int run(int argc, char** argv) {
    CLI::App app("Measures Sluice against plain CUDA on the first GPU, checking every result.",
                 "sluice-bench");
    std::vector<std::string> only;
    std::string json_path;
    bool list = false;
    app.add_option("--only", only,
                   "Run these rows; sweep, shim, use, length, cg and stencil name all of their own")
        ->delimiter(',')
        ->type_name("ID");
    app.add_option("--json", json_path, "Also write the results here")->type_name("FILE");
    app.add_flag("--list", list, "Name the rows, and run none");
    CLI11_PARSE(app, argc, argv);

    const std::vector<Row> rows = choose_rows(only);
    if (!list) return run_rows(rows, json_path) ? 0 : 1;
    for (const Row& row : rows) std::cout << std::left << std::setw(21) << row.id << row.work << '\n';
    return 0;
}

}  // namespace
}  // namespace sluice::perf

int main(int argc, char** argv) {
    try {
        return sluice::perf::run(argc, argv);
    } catch (const std::exception& error) {
        std::cerr << "sluice-bench: " << error.what() << '\n';
        return 1;
    }
}
