sluice_add_kernels(demo_kernels SOURCE demo_kernels.cu FORMATS portable.ptx DIRECTORY lib/sluice/kernels)

add_executable(sluice_cli main.cpp compare.cpp demo.cpp demo_pipeline.cpp info.cpp run.cpp variables.cpp)
set_target_properties(sluice_cli PROPERTIES OUTPUT_NAME sluice)
target_link_libraries(sluice_cli PRIVATE sluice::sluice sluice::cli11 sluice::json Threads::Threads)
target_include_directories(sluice_cli PRIVATE $<TARGET_PROPERTY:sluice_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
sluice_installed_runpath(sluice_cli)
sluice_own_cxx_library(sluice_cli)
add_dependencies(sluice_cli demo_kernels sluice_host_driver)

if(NOT SLUICE_BUILD_TESTS)
    return()
endif()

# sluice_cli_test(<behaviour> <exit status> <pattern in the output> ARGUMENTS ... [ENVIRONMENT ...])
function(sluice_cli_test behaviour status pattern)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "ARGUMENTS;ENVIRONMENT")
    add_test(NAME cli_${behaviour}
        COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=$<TARGET_FILE:sluice_cli>;${arg_ARGUMENTS}" "-DSTATUS=${status}"
                "-DPATTERN=${pattern}" -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_output.cmake")
    set_tests_properties(cli_${behaviour} PROPERTIES
        ENVIRONMENT SLUICE_DRIVER=host ENVIRONMENT_MODIFICATION "${arg_ENVIRONMENT}" TIMEOUT 120)
endfunction()

set(no_driver SLUICE_DRIVER=set:${CMAKE_CURRENT_BINARY_DIR}/no-such-driver.so)
set(no_gpu SLUICE_DRIVER=unset: CUDA_VISIBLE_DEVICES=set:-1)
set(misspelt SLUICE_BATCHNG=set:off)

sluice_cli_test(prints_its_version 0 "^sluice ${PROJECT_VERSION}" ARGUMENTS --version)
sluice_cli_test(refuses_an_unknown_command 2 "frobnicate" ARGUMENTS frobnicate)
sluice_cli_test(info_names_the_host_device 0 "device 0: .*host device" ARGUMENTS info)
sluice_cli_test(info_writes_json 0 "\"devices\": .*\"is_host\": true" ARGUMENTS info --json)
sluice_cli_test(info_names_a_missing_driver 1 "no-such-driver" ARGUMENTS info ENVIRONMENT ${no_driver})
sluice_cli_test(info_gives_the_cause_in_json 1 "\"status\": \"SLUICE_NO_DRIVER\""
    ARGUMENTS info --json ENVIRONMENT ${no_driver})
sluice_cli_test(info_names_a_misspelt_variable 0 "SLUICE_BATCHNG.*SLUICE_BATCHING" ARGUMENTS info ENVIRONMENT ${misspelt})
sluice_cli_test(demo_matches_the_cpu 0 "all 40 frames match.*nothing about a GPU" ARGUMENTS demo --frames 40)
sluice_cli_test(demo_runs_on_one_thread 0 "all 3 frames match" ARGUMENTS demo --frames 3 --threads 1)
sluice_cli_test(demo_refuses_no_threads 2 "--threads" ARGUMENTS demo --threads 0)
sluice_cli_test(demo_falls_back_to_the_host_device 0 "No GPU.*frames match"
    ARGUMENTS demo --frames 3 ENVIRONMENT ${no_gpu})
sluice_cli_test(demo_respects_a_chosen_driver 1 "no-such-driver" ARGUMENTS demo ENVIRONMENT ${no_driver})
sluice_cli_test(demo_names_a_misspelt_variable 0 "SLUICE_BATCHNG" ARGUMENTS demo --frames 3 ENVIRONMENT ${no_gpu} ${misspelt})

foreach(behaviour IN ITEMS
        passes_arguments_untouched passes_the_exit_status passes_signals sets_the_variables keeps_other_auditors
        compares_programs points_out_misspellings spares_what_is_no_trace
        begins_a_trace needs_a_program names_a_missing_program names_a_program_that_cannot_start names_a_missing_shim
        refuses_a_path_that_the_loader_would_split)
    add_test(NAME cli_run_${behaviour}
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/test-run" $<TARGET_FILE:sluice_cli> ${behaviour})
    set_tests_properties(cli_run_${behaviour} PROPERTIES ENVIRONMENT SLUICE_DRIVER=host TIMEOUT 60)
endforeach()
