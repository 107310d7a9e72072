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

foreach(backend IN ITEMS host cuda)
    add_test(NAME ${backend}.libraries COMMAND sluice-libraries-tests)
    set_tests_properties(${backend}.libraries PROPERTIES
        ENVIRONMENT SLUICE_TEST_BACKEND=${backend} LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
set_tests_properties(cuda.libraries PROPERTIES RESOURCE_LOCK gpu)
