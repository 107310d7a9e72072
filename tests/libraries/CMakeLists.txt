sluice_add_kernels(library_kernels SOURCE kernels.cu)

add_executable(sluice-libraries-tests
    compile_test.cpp
    fft_test.cpp
    gemm_test.cpp
    reference.cpp
    ../support/outcome.cpp
    ../support/rig.cpp)
target_link_libraries(sluice-libraries-tests PRIVATE sluice::sluice sluice_test_support)
add_dependencies(sluice-libraries-tests library_kernels sluice_host_libraries)
# Assertions are slow to optimise, and the loops that matter are in the references.
target_compile_options(sluice-libraries-tests PRIVATE -O0)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O1)

sluice_test_on_both_backends(libraries)
