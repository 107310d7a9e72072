// What the driver API's own scenarios need beyond calls.hpp.
#pragma once

#include <string>

#include "scenario.hpp"

namespace sluice::test {

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

bool is_host_device();

/// lib/kernels/<name>, in whichever form the device takes.
std::string module_image(const std::string& name);
CUmodule load_module(const std::string& name);
CUfunction function_in(CUmodule module, const char* name);

/// A kernel of tests/support/kernels.cu.
CUfunction test_kernel(const char* name);

Code launch(Stream stream, CUfunction function, void** values, Shape shape = {});

/// Pitches and the width are in bytes.
struct Pitched {
    CUmemorytype type;
    const void* start;
    std::size_t pitch;
};
CUDA_MEMCPY2D rows_between(Pitched to, Pitched from, std::size_t width, std::size_t height);

std::vector<Scenario> freeing_scenarios();
std::vector<Scenario> lone_scenarios();

// attribute_scenarios.cpp
void clusters_and_overlaps_survive_in_graphs();
void what_follows_an_overlapping_kernel_follows_the_one_before_it_too();

// graph_scenarios.cpp
void a_kernels_attributes_govern_its_function();
void a_texture_reference_is_read_as_last_bound();
void a_recapture_takes_its_launches();

void other_streams_go_on_beside_a_capture();

// pacing_scenarios.cpp
void streams_that_fork_and_join_are_right();
void a_short_run_that_another_stream_ends_is_right();
void short_runs_and_alternating_streams_are_right();
void a_program_that_sleeps_in_its_waits_is_right();
void a_stream_is_ready_once_its_last_event_is();
void many_streams_come_and_go();

template <class Function>
Function look_up(const char* name, int version) {
    void* address = nullptr;
    SLUICE_MUST(cuGetProcAddress(name, &address, version, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
    expect(address != nullptr, name);
    return reinterpret_cast<Function>(address);
}

}  // namespace sluice::test
