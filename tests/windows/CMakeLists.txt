# What only Windows does differently. These link the import library that is shipped.
sluice_add_kernels(windows_kernels SOURCE kernels.cu)

add_library(sluice-windows-plugin MODULE plugin.cpp)
add_executable(sluice-windows-checks checks.cpp)
foreach(target IN ITEMS sluice-windows-plugin sluice-windows-checks)
    target_link_libraries(${target} PRIVATE sluice::sluice)
    target_compile_options(${target} PRIVATE -O0)
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endforeach()
add_dependencies(sluice-windows-checks sluice-windows-plugin windows_kernels sluice_host_driver)

foreach(behaviour IN ITEMS
        threads_share_a_stream
        a_wait_times_out_and_a_notifier_is_an_event
        a_fault_loses_the_device
        the_stand_ins_for_libraries_are_found
        paths_may_have_any_letters
        a_truncated_module_is_refused
        an_unloaded_module_leaves_nothing
        a_thread_that_ends_gives_up_its_loan
        the_driver_comes_only_from_system32
        a_plugin_may_hold_static_handles_at_exit)
    add_test(NAME windows.${behaviour} COMMAND sluice-windows-checks ${behaviour})
    set_tests_properties(windows.${behaviour} PROPERTIES ENVIRONMENT SLUICE_DRIVER=host TIMEOUT 120)
endforeach()

add_test(NAME windows.the_dlls_export_the_interface_and_import_only_windows
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-dlls" "${CMAKE_OBJDUMP}" "${PROJECT_BINARY_DIR}"
            "${PROJECT_SOURCE_DIR}/api/include")

add_executable(sluice-code-page code_page.cpp)
target_link_libraries(sluice-code-page PRIVATE sluice::runtime)
set_target_properties(sluice-code-page PROPERTIES UNITY_BUILD OFF)
configure_file(code_page.manifest "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sluice-code-page.exe.manifest" COPYONLY)
add_test(NAME windows.source_text_may_be_in_the_code_page COMMAND sluice-code-page)
set_tests_properties(windows.source_text_may_be_in_the_code_page PROPERTIES SKIP_RETURN_CODE 77)

add_executable(sluice-device-code device_code.cpp)
target_link_libraries(sluice-device-code PRIVATE sluice::runtime)
set_target_properties(sluice-device-code PROPERTIES UNITY_BUILD OFF)
add_test(NAME windows.a_functions_device_code_is_found COMMAND sluice-device-code)
