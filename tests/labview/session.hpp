// The sub-VIs that the scenarios share.
#pragma once

#include "host.hpp"

namespace stand_in {

using Handle = std::uint64_t;
using Words = std::vector<std::uint32_t>;
using Arguments = std::vector<std::uint64_t>;

inline constexpr std::int32_t forever = -1;
inline constexpr std::int32_t patience = 20'000;
inline constexpr std::uint64_t at_start = 0;

/// LabVIEW's code for a status of sluice.h.
constexpr std::int32_t code_of(std::int32_t status) { return SLUICE_LV_FIRST_ERROR + status; }

inline Arguments room_for(std::size_t arguments) {
    return Arguments(arguments * SLUICE_LV_ELEMENTS_PER_ARGUMENT);
}

/// A session with one stream on device 0.
struct Session {
    explicit Session(Vi& owner, const std::string& name = "");

    [[nodiscard]] std::filesystem::path path_of(const std::string& module_name) const;
    [[nodiscard]] Handle load(const std::string& module_name) const;
    [[nodiscard]] Handle kernel(Handle module, const std::string& name) const;
    [[nodiscard]] Handle allocate(std::uint64_t bytes) const;
    [[nodiscard]] Handle words(const Words& values) const;
    [[nodiscard]] Words read(Handle buffer, std::size_t count) const;
    [[nodiscard]] std::uint64_t mark() const;
    void finish() const;

    /// Launches one block of `stir`, and gives the code.
    [[nodiscard]] std::int32_t stir(Handle stir_kernel, Handle buffer, std::uint32_t count,
                                    std::uint32_t value, std::int32_t timeout = patience) const;

    Vi& vi;
    Handle handle = 0;
    Handle stream = 0;
    bool is_on_host = false;
};

/// Holds a session's stream with a spinning kernel.
class Gate {
public:
    Gate(const Session& session, Handle module);
    void open() const { std::atomic_ref(*flag_).store(1); }

private:
    std::uint32_t* flag_;
};

struct Scenario {
    const char* name;
    void (*run)();
};

std::vector<Scenario> node_scenarios();
std::vector<Scenario> ring_scenarios();
void the_analyser_matches_the_cpu();
void an_overloaded_analyser_stays_bounded();
void measure_the_analyser();
void stopped_vis_leak_nothing();
void reloading_works_and_leaks_nothing();
void an_exit_is_prompt_and_silent();
[[noreturn]] void exit_in_mid_flight();

}  // namespace stand_in
