# Programs that know nothing of Sluice, and the script that runs them with and without the shim.
add_library(shim_scenarios OBJECT
    common_scenarios.cpp main.cpp random_model.cpp random_runner.cpp random_scenario.cpp scenario.cpp)
target_include_directories(shim_scenarios PUBLIC ..)
target_link_libraries(shim_scenarios PUBLIC sluice::cuda_headers sluice::kernel_headers Threads::Threads)

add_library(shim_driver_calls OBJECT driver_calls.cpp)
target_link_libraries(shim_driver_calls PRIVATE shim_scenarios)

add_executable(shim-driver driver_scenarios.cpp freeing_scenarios.cpp attribute_scenarios.cpp graph_scenarios.cpp lone_scenarios.cpp pacing_scenarios.cpp)
target_link_libraries(shim-driver PRIVATE shim_scenarios shim_driver_calls CUDA::cuda_driver)
add_dependencies(shim-driver test_kernels first_edition second_edition sluice_host_driver)

# This one does know of the shim, and holds and fails the worker's calls.
add_library(shim_tapped_driver MODULE tapped_driver.cpp)
target_link_libraries(shim_tapped_driver PRIVATE sluice_tap sluice_host_driver)
target_link_options(shim_tapped_driver PRIVATE LINKER:--no-as-needed)
add_executable(shim-tapped room_scenarios.cpp tapped.cpp treatment_scenarios.cpp)
target_link_libraries(shim-tapped PRIVATE shim_scenarios shim_driver_calls CUDA::cuda_driver sluice_tap)
add_dependencies(shim-tapped test_kernels shim_tapped_driver)

add_library(shim_runtime_calls OBJECT runtime_calls.cu)
add_library(shim_runtime_scenarios OBJECT runtime_scenarios.cu)
target_link_libraries(shim_runtime_calls PRIVATE shim_scenarios)
target_link_libraries(shim_runtime_scenarios PRIVATE shim_scenarios)

# A bundle may run where the same toolkit has only the other of its two library directories.
set(toolkit_libraries "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../lib64")

foreach(linkage IN ITEMS Static Shared)
    string(TOLOWER shim-${linkage} program)
    add_executable(${program})
    target_link_libraries(${program} PRIVATE shim_scenarios shim_runtime_calls shim_runtime_scenarios)
    set_target_properties(${program} PROPERTIES CUDA_RUNTIME_LIBRARY ${linkage})
endforeach()
set_property(TARGET shim-shared APPEND PROPERTY BUILD_RPATH ${toolkit_libraries})

add_executable(shim-per-thread runtime_calls.cu runtime_scenarios.cu)
target_compile_options(shim-per-thread PRIVATE --default-stream=per-thread)
target_link_libraries(shim-per-thread PRIVATE shim_scenarios)

add_library(shim_plugin MODULE plugin.cu)
target_link_libraries(shim_plugin PRIVATE sluice::shim)
target_link_options(shim_plugin PRIVATE LINKER:--as-needed)
set_target_properties(shim_plugin PROPERTIES CUDA_RUNTIME_LIBRARY Static)
add_executable(shim-plugin-host plugin_host.cpp)
target_link_libraries(shim-plugin-host PRIVATE ${CMAKE_DL_LIBS})

set(gpu_parts plugin driver lone any_thread direct finding pacing unbatched static shared per_thread python unseen)
configure_file(shim-python.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/shim-python.py" COPYONLY)
if(TARGET CUDA::cublas AND TARGET CUDA::cufft)
    add_executable(shim-libraries library_scenarios.cu)
    target_link_libraries(shim-libraries PRIVATE shim_scenarios shim_runtime_calls CUDA::cublas CUDA::cufft)
    set_target_properties(shim-libraries PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
    set_property(TARGET shim-libraries APPEND PROPERTY BUILD_RPATH ${toolkit_libraries})
    list(APPEND gpu_parts libraries)
endif()

set(runner "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/compare-shim.sh")
configure_file(compare-shim.sh "${runner}" COPYONLY)

foreach(part IN ITEMS driver each lone tapped any_thread direct finding off pacing plugin unbatched)
    add_test(NAME host.shim_${part} COMMAND "${runner}" host ${part})
    set_tests_properties(host.shim_${part} PROPERTIES LABELS host TIMEOUT 600)
endforeach()
foreach(part IN LISTS gpu_parts)
    add_test(NAME cuda.shim_${part} COMMAND "${runner}" cuda ${part})
    set_tests_properties(cuda.shim_${part} PROPERTIES LABELS cuda SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 120)
endforeach()
foreach(backend IN ITEMS host cuda)
    add_test(NAME ${backend}.shim_stress COMMAND "${runner}" ${backend} stress)
    set_tests_properties(${backend}.shim_stress PROPERTIES LABELS stress SKIP_RETURN_CODE 77 TIMEOUT 1900)
endforeach()
set_tests_properties(cuda.shim_stress PROPERTIES RESOURCE_LOCK gpu)
