# Stands in for a profiler, which NVTX loads by the same variable.
add_library(trace_profiler MODULE profiler.cpp)
target_link_libraries(trace_profiler PRIVATE sluice::cuda_headers)

add_executable(sluice-trace-tests
    counters_test.cpp diagnosis_test.cpp timeline_file.cpp trace_test.cpp
    ../support/outcome.cpp ../support/rig.cpp "${PROJECT_SOURCE_DIR}/api/shim/diagnosis.cpp")
target_include_directories(sluice-trace-tests PRIVATE "${PROJECT_SOURCE_DIR}/api")
target_link_libraries(sluice-trace-tests PRIVATE sluice::sluice sluice::ir sluice_test_support sluice::json)
target_compile_options(sluice-trace-tests PRIVATE -O0)
add_dependencies(sluice-trace-tests trace_profiler shim-driver sluice_shim)
sluice_test_on_both_backends(trace)
