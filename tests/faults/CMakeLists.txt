# It restarts the workers for every fault, so it has a process to itself.
add_executable(fault-sweep
    driver_sweep_test.cpp heap_sweep_test.cpp shortage.cpp stream_limit_test.cpp two_clients.cpp ../support/outcome.cpp)
target_include_directories(fault-sweep PRIVATE "${PROJECT_SOURCE_DIR}/workers/driver")
target_link_libraries(fault-sweep PRIVATE sluice::sluice sluice_test_support ${CMAKE_DL_LIBS})
target_compile_options(fault-sweep PRIVATE -O0)

add_test(NAME host.fault_sweep COMMAND fault-sweep)
add_test(NAME host.every_fault COMMAND fault-sweep "[stress]")
set_tests_properties(host.fault_sweep PROPERTIES LABELS host TIMEOUT 600)
set_tests_properties(host.every_fault PROPERTIES LABELS stress TIMEOUT 1800)
