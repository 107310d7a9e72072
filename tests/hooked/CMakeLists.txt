# These need the library's hooks, and the host driver's threads in their own process.
if(NOT SLUICE_HOOKS)
    return()
endif()

add_library(hooked_race OBJECT race.cpp)

add_executable(hooked-tests
    changed_value.cpp ending_test.cpp issuing_test.cpp waking_test.cpp wrap_test.cpp ../support/outcome.cpp)
target_link_libraries(hooked-tests PRIVATE sluice::sluice sluice_test_support hooked_race)
target_compile_options(hooked-tests PRIVATE -O0)

add_executable(hooked-shim drain_scenarios.cpp)
target_link_libraries(hooked-shim PRIVATE shim_scenarios shim_driver_calls sluice_shim hooked_race)
# The library is loaded at run time, so the linker does not see that it wants the hook.
target_link_options(hooked-shim PRIVATE LINKER:--disable-new-dtags LINKER:--export-dynamic-symbol=sluice_test_point)
add_dependencies(hooked-shim test_kernels sluice_host_driver)

# In this mode no thread spins for long, so each soon gets to where it sleeps.
add_test(NAME host.orderings COMMAND hooked-tests)
add_test(NAME host.drain_orderings COMMAND hooked-shim drain_and_worker drain_everything drain_and_gap drain_and_switch overtaking_setter)
set_tests_properties(host.orderings host.drain_orderings PROPERTIES
    ENVIRONMENT SLUICE_WAKE=throughput LABELS host TIMEOUT 600)
set_property(TEST host.drain_orderings APPEND PROPERTY
    ENVIRONMENT SLUICE_DRIVER=host SLUICE_SHIM=force SLUICE_BATCHING=off)
