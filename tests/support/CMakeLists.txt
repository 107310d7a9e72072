sluice_add_kernels(test_kernels SOURCE kernels.cu FORMATS ptx cubin fatbin)
sluice_add_kernels(asserting_kernels SOURCE asserting_kernels.cu)
sluice_add_kernels(typed_kernels SOURCE typed_kernels.cu)
sluice_add_kernels(first_edition SOURCE first_edition.cu FORMATS ptx fatbin)
sluice_add_kernels(second_edition SOURCE second_edition.cu)

# For tests of any layer, which include "support/file.hpp". It does not use libsluice.
add_library(sluice_test_support STATIC backend.cpp child.cpp data.cpp heap.cpp threads.cpp)
target_include_directories(sluice_test_support PUBLIC ..)
target_compile_definitions(sluice_test_support PRIVATE
    "SLUICE_TEST_HOST_DRIVER=\"$<TARGET_FILE_NAME:sluice_host_driver>\"")
target_link_libraries(sluice_test_support PUBLIC sluice_tap sluice_catch Threads::Threads)
add_dependencies(sluice_test_support test_kernels asserting_kernels typed_kernels first_edition second_edition)

add_library(sluice_old_driver MODULE old_driver.c)
add_dependencies(sluice_test_support sluice_old_driver)
