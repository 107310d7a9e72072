# What needs only plain CUDA. It sees Sluice's headers, but does not link the library.
add_library(bench_lanes OBJECT
    harness/clock.cpp harness/crew.cpp lanes/kernels.cu lanes/lane.cpp lanes/references.cpp lanes/script.cpp)
target_include_directories(bench_lanes PUBLIC . "${PROJECT_SOURCE_DIR}/api/include")
target_link_libraries(bench_lanes PUBLIC sluice::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

add_executable(sluice_bench_plain plain_program.cpp)
set_target_properties(sluice_bench_plain PROPERTIES OUTPUT_NAME sluice-bench-plain CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(sluice_bench_plain PRIVATE bench_lanes)

add_executable(sluice_bench_programs
    lanes/cublas.cpp
    programs/conjugate_gradient.cu
    programs/field.cu
    programs/main.cpp
    programs/poisson.cpp
    programs/poisson_program.cpp
    programs/thrust_sum.cu
    programs/uses.cpp
    programs/wave.cu
    programs/wave_program.cpp)
set_target_properties(sluice_bench_programs PROPERTIES OUTPUT_NAME sluice-bench-programs CUDA_RUNTIME_LIBRARY Static)
target_include_directories(sluice_bench_programs PRIVATE .)
target_link_libraries(sluice_bench_programs PRIVATE sluice::cuda_headers ${CMAKE_DL_LIBS})

add_executable(sluice_bench
    main.cpp
    harness/child.cpp
    harness/compare.cpp
    harness/gpu.cpp
    harness/json_report.cpp
    harness/pair.cpp
    harness/process.cpp
    harness/result.cpp
    harness/table.cpp
    lanes/cublas.cpp
    lanes/sluice_lane.cpp
    lanes/task_kernels.cu
    lanes/team.cpp
    rows/allocation.cpp
    rows/copies.cpp
    rows/footprint.cpp
    rows/latency.cpp
    rows/many_launches.cpp
    rows/pipeline.cpp
    rows/requests.cpp
    rows/rows.cpp
    rows/server.cpp
    rows/shim.cpp
    rows/short_trips.cpp
    rows/small_copies.cpp
    rows/throughput.cpp)
set_target_properties(sluice_bench PROPERTIES OUTPUT_NAME sluice-bench CUDA_RUNTIME_LIBRARY Static)
target_link_libraries(sluice_bench PRIVATE bench_lanes sluice::sluice sluice::cli11 sluice::json)
# cuBLAS is loaded at run time. A bundle may run where the same toolkit has only the other of these directories.
set_property(TARGET sluice_bench sluice_bench_programs APPEND PROPERTY BUILD_RPATH
    "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../lib64")
add_dependencies(sluice_bench sluice_bench_plain sluice_bench_programs sluice_shim)
if(TARGET solver_algebra)
    target_sources(sluice_bench PRIVATE jobs/jobs.cpp jobs/twins.cu)
    target_compile_definitions(sluice_bench PRIVATE SLUICE_HAS_JOBS)
    target_include_directories(sluice_bench PRIVATE "${PROJECT_SOURCE_DIR}/examples")
    target_link_libraries(sluice_bench PRIVATE sluice::kernel_headers solver_algebra CUDA::cufft)
    add_dependencies(sluice_bench tomography_kernels)
endif()

if(SLUICE_BUILD_TESTS)
    add_test(NAME bench_gives_no_timings_for_the_host_driver COMMAND sluice_bench --only trip_1)
    set_tests_properties(bench_gives_no_timings_for_the_host_driver PROPERTIES
        ENVIRONMENT SLUICE_DRIVER=host PASS_REGULAR_EXPRESSION "needs a GPU")
endif()

configure_file(shim_torch.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/shim_torch.py" COPYONLY)
configure_file(python_calls.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/python_calls.py" COPYONLY)
