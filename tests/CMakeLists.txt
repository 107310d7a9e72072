# Runs sluice-NAME-tests on the host driver, and on the GPU where there is one.
function(sluice_test_on_both_backends name)
    foreach(backend IN ITEMS host cuda)
        add_test(NAME ${backend}.${name} COMMAND sluice-${name}-tests)
        set_tests_properties(${backend}.${name} PROPERTIES
            ENVIRONMENT SLUICE_TEST_BACKEND=${backend} LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 300)
    endforeach()
    set_tests_properties(cuda.${name} PROPERTIES RESOURCE_LOCK gpu)
endfunction()

add_subdirectory(tap)
add_subdirectory(host_driver)
add_subdirectory(support)
add_subdirectory(ir)
add_subdirectory(workers)
add_subdirectory(shim)

# The conformance suite: the public interface only, and the same on every backend.
set(test_files
    api/bad_input_test.cpp
    api/device_fault_test.cpp
    api/gpu_test.cpp
    api/handle_test.cpp
    api/launch_option_test.cpp
    api/module_test.cpp
    api/settings_test.cpp
    runtime/back_pressure_test.cpp
    runtime/batching_test.cpp
    runtime/clear_test.cpp
    api/types_test.cpp
    runtime/closing_test.cpp
    runtime/copy_test.cpp
    runtime/fairness_test.cpp
    runtime/given_memory_test.cpp
    runtime/printing_test.cpp
    runtime/counted_test.cpp
    runtime/issuing_test.cpp
    runtime/event_test.cpp
    runtime/failure_test.cpp
    runtime/group_test.cpp
    runtime/launch_many_test.cpp
    runtime/lifecycle_test.cpp
    runtime/loan_test.cpp
    runtime/memory_test.cpp
    runtime/neighbour_test.cpp
    runtime/peer_test.cpp
    runtime/pitched_test.cpp
    runtime/random_test.cpp
    runtime/reuse_test.cpp
    runtime/ring_test.cpp
    runtime/small_copy_test.cpp
    runtime/split_phase_test.cpp
    runtime/stalls_test.cpp
    runtime/threads_test.cpp
    runtime/ticket_test.cpp
    runtime/waits_test.cpp)
set(random_files
    runtime/random_interpreter.cpp
    runtime/random_lane.cpp
    runtime/random_program.cpp
    runtime/random_runner.cpp)
add_executable(sluice-tests ${test_files} ${random_files}
    api/global_functions.cu
    support/outcome.cpp
    support/outsider.cpp
    support/rig.cpp)
target_link_libraries(sluice-tests PRIVATE sluice::sluice sluice::kernel_headers sluice_test_support)
set_source_files_properties(api/settings_test.cpp PROPERTIES
    COMPILE_DEFINITIONS "SLUICE_TEST_VERSION=\"${PROJECT_VERSION}\"")
# Assertions are slow to optimise, and the loops that matter are in the other files.
target_compile_options(sluice-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
set_source_files_properties(${random_files} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(runtime/random_interpreter.cpp PROPERTIES COMPILE_OPTIONS -O3)

# One run of the tests that `tags` select, with the variables that follow. tests/run-suite makes the same runs.
#   [gpu]      needs a real GPU              [large]  takes seconds, and runs once
#   [process]  runs in children, and once    [brief]  runs in the other completion and wake modes too
#   [out_of_memory]  fills the device, so nothing else may be using it
function(sluice_add_pass backend name tags)
    add_test(NAME ${backend}.${name} COMMAND sluice-tests "${tags}")
    set_tests_properties(${backend}.${name} PROPERTIES
        ENVIRONMENT "SLUICE_TEST_BACKEND=${backend};${ARGN}" LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 600)
    # Processes that share a GPU take turns on it, which upsets tests that hold a kernel.
    if(backend STREQUAL cuda)
        set_tests_properties(${backend}.${name} PROPERTIES RESOURCE_LOCK gpu)
    endif()
endfunction()

foreach(backend IN ITEMS host cuda)
    foreach(batching IN ITEMS on off force)
        sluice_add_pass(${backend} batching_${batching} "~[gpu]~[large]~[process]~[.]" SLUICE_BATCHING=${batching})
    endforeach()
    sluice_add_pass(${backend} events "[brief]" SLUICE_COMPLETION=events)
    sluice_add_pass(${backend} latency "[brief]" SLUICE_WAKE=latency)
    sluice_add_pass(${backend} throughput "[brief]" SLUICE_WAKE=throughput)
    sluice_add_pass(${backend} large "[large]")
    sluice_add_pass(${backend} process "[process]")
    sluice_add_pass(${backend} out_of_memory "[out_of_memory]")
    sluice_add_pass(${backend} copy_batches "[copy_batches]")
    set_tests_properties(${backend}.copy_batches PROPERTIES SKIP_REGULAR_EXPRESSION "skipped:")
    sluice_add_pass(${backend} stress "[stress]")
    set_tests_properties(${backend}.stress PROPERTIES LABELS stress TIMEOUT 1800)
endforeach()
sluice_add_pass(host wddm "~[gpu]~[large]~[process]~[.]" SLUICE_HOST_MODEL=wddm)
sluice_add_pass(cuda gpu_only "[gpu]")
configure_file(memcheck.sh "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/memcheck.sh" COPYONLY)

add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(guest)
add_subdirectory(hooked)
add_subdirectory(images)
add_subdirectory(install)
add_subdirectory(labview)
add_subdirectory(libraries)
add_subdirectory(loading)
add_subdirectory(python)
add_subdirectory(trace)
add_subdirectory(soak)
