// labview-host PART: runs diagrams against the library, on the driver that SLUICE_DRIVER names. The status is
// 77 if there is no such driver.
#include <sluice/sluice.h>

#include <cstdio>

#include "session.hpp"

using namespace stand_in;

int main(int argc, char** argv) try {
    const std::map<std::string, std::vector<Scenario>> parts{
        {"nodes", node_scenarios()},
        {"rings", ring_scenarios()},
        {"analyser", {{"the analyser matches the CPU", the_analyser_matches_the_cpu}}},
        {"overload", {{"an overloaded analyser stays bounded", an_overloaded_analyser_stays_bounded}}},
        {"rate", {{"the analyser's rate", measure_the_analyser}}},
        {"stops", {{"stopped VIs leak nothing", stopped_vis_leak_nothing}}},
        {"reload", {{"reloading works, and leaks nothing", reloading_works_and_leaks_nothing}}},
        {"exit", {{"an exit is prompt and silent", an_exit_is_prompt_and_silent}}},
    };
    const std::string part = argc == 2 ? argv[1] : "";
    if (part == "exiting") exit_in_mid_flight();
    if (!parts.contains(part)) {
        std::fputs("usage: labview-host PART, which is one of:", stderr);
        for (const auto& [name, scenarios] : parts) std::fprintf(stderr, " %s", name.c_str());
        std::fputs("\n", stderr);
        return 2;
    }

    std::int32_t devices = 0;
    if (Vi vi; TRY(vi, device_count, &devices) == code_of(SLUICE_NO_DRIVER)) {
        std::puts(vi.message(0, code_of(SLUICE_NO_DRIVER)).c_str());
        return 77;
    }
    for (const Scenario& scenario : parts.at(part)) {
        std::puts(scenario.name);
        std::fflush(stdout);
        scenario.run();
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
