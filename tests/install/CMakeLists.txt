# A sanitized library cannot be linked by an outside project that is not.
if(SLUICE_SANITIZE OR NOT SLUICE_INSTALL OR NOT SLUICE_BUILD_TOOLS OR NOT TARGET sluice_shim)
    return()
endif()

foreach(behaviour IN ITEMS a_moved_prefix_works packages_leave_the_driver_alone fetch_content_works)
    add_test(NAME install.${behaviour}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test-install" ${behaviour} "${PROJECT_BINARY_DIR}" "${CUDAToolkit_BIN_DIR}")
    set_tests_properties(install.${behaviour} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
        ENVIRONMENT "SLUICE_DRIVER=host;CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}"
        ENVIRONMENT_MODIFICATION "CMAKE_CXX_COMPILER_LAUNCHER=set:${CMAKE_CXX_COMPILER_LAUNCHER}")
endforeach()
# It builds the library a second time.
set_tests_properties(install.fetch_content_works PROPERTIES LABELS stress)
