add_library(sluice_tap SHARED calls.cpp rules.cpp wrappers.cpp)
target_include_directories(sluice_tap PUBLIC . PRIVATE "${PROJECT_SOURCE_DIR}/workers/driver")
target_link_libraries(sluice_tap PUBLIC sluice::cuda_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(sluice_tap PRIVATE LINKER:-z,nodelete)
add_dependencies(sluice_tap sluice_host_driver)
# wrappers.cpp must be the first to include cuda.h, to export its names.
set_target_properties(sluice_tap PROPERTIES UNITY_BUILD OFF)

add_executable(sluice-tap-tests tap_test.cpp)
target_include_directories(sluice-tap-tests PRIVATE "${PROJECT_SOURCE_DIR}/workers/driver")
target_link_libraries(sluice-tap-tests PRIVATE sluice_tap sluice_catch)
add_test(NAME tap COMMAND sluice-tap-tests)

add_executable(sluice-driver-table-tests driver_table_test.cpp)
target_link_libraries(sluice-driver-table-tests PRIVATE sluice::workers sluice_test_support)
target_compile_options(sluice-driver-table-tests PRIVATE -O0)
foreach(backend IN ITEMS host cuda)
    add_test(NAME ${backend}.driver_table COMMAND sluice-driver-table-tests "~[copy_batches]")
    add_test(NAME ${backend}.driver_table_batches COMMAND sluice-driver-table-tests "[copy_batches]")
    set_tests_properties(${backend}.driver_table ${backend}.driver_table_batches PROPERTIES
        ENVIRONMENT SLUICE_TEST_BACKEND=${backend} LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 300)
    set_tests_properties(${backend}.driver_table_batches PROPERTIES SKIP_REGULAR_EXPRESSION "skipped:")
endforeach()
set_tests_properties(cuda.driver_table cuda.driver_table_batches PROPERTIES RESOURCE_LOCK gpu)
