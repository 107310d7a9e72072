# The script builds its own programs, with and without sanitizers, so the library must have none.
if(SLUICE_SANITIZE OR NOT SLUICE_BUILD_TOOLS OR NOT TARGET sluice_shim)
    return()
endif()

add_executable(shim-routes routes.c)
target_link_libraries(shim-routes PRIVATE sluice::cuda_headers ${CMAKE_DL_LIBS})
target_compile_options(shim-routes PRIVATE -Wno-pedantic)

set(script "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/test-loading.sh")
configure_file(test-loading.sh "${script}" COPYONLY)
foreach(behaviour IN ITEMS
        every_route_is_ordered the_loader_chooses_the_driver the_cache_chooses_the_driver a_second_driver_stops_queueing
        wrappers_see_every_call no_library_or_name_is_added sanitizers_stay_quiet large_thread_storage_fits
        nothing_comes_from_the_working_directory a_path_may_have_spaces each_process_keeps_its_trace
        the_report_follows_exit_handlers)
    add_test(NAME host.loading_${behaviour} COMMAND "${script}" host ${behaviour})
    set_tests_properties(host.loading_${behaviour} PROPERTIES LABELS host SKIP_RETURN_CODE 77 TIMEOUT 120 ENVIRONMENT
        "CC=${CMAKE_C_COMPILER};ROUTES=${CMAKE_CURRENT_SOURCE_DIR}/routes.c;TOOLKIT=${CUDAToolkit_BIN_DIR}/..")
endforeach()
add_test(NAME cuda.loading_every_route_is_ordered COMMAND "${script}" cuda every_route_is_ordered)
set_tests_properties(cuda.loading_every_route_is_ordered PROPERTIES
    LABELS cuda SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 120)
