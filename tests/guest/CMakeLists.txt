# Sluice as a guest in a process whose other code uses the default stream, unloads kernels and resets devices.
add_executable(sluice-guest-tests
    exit_test.cpp
    named_client_test.cpp
    reset_test.cpp
    scope_test.cpp
    unload_test.cpp
    ../support/outcome.cpp
    ../support/outsider.cpp
    ../support/rig.cpp)
target_link_libraries(sluice-guest-tests PRIVATE sluice::sluice sluice_test_support ${CMAKE_DL_LIBS})
target_compile_options(sluice-guest-tests PRIVATE -O0)
if(TARGET sluice_shim)
    add_dependencies(sluice-guest-tests sluice_shim)
endif()

function(sluice_add_guest_library name)
    add_library(${name} MODULE ${ARGN})
    target_include_directories(${name} PRIVATE ..)
    target_link_libraries(${name} PRIVATE sluice::kernel_headers)
    target_link_libraries(${name} PRIVATE sluice::sluice sluice::cuda_headers)
    set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY Static)
    add_dependencies(sluice-guest-tests ${name})
endfunction()

# Default visibility is what most users build with.
add_library(guest_plugin OBJECT plugin.cpp)
target_link_libraries(guest_plugin PRIVATE sluice::sluice sluice::cuda_headers)
target_compile_options(guest_plugin PRIVATE -O0)
set_target_properties(guest_plugin PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN OFF)

foreach(edition IN ITEMS first second)
    sluice_add_guest_library(guest_${edition}_cuda ../support/${edition}_edition.cu $<TARGET_OBJECTS:guest_plugin>)
    sluice_add_guest_library(guest_${edition}_host stand_in_runtime.cpp $<TARGET_OBJECTS:guest_plugin>)
    target_link_libraries(guest_${edition}_host PRIVATE sluice_tap ${CMAKE_DL_LIBS})
    target_compile_definitions(guest_${edition}_host PRIVATE "SLUICE_TEST_EDITION=\"${edition}_edition\"")
endforeach()

sluice_add_guest_library(guest_legacy_filter filter_library.cu)
sluice_add_guest_library(guest_per_thread_filter filter_library.cu)
target_compile_options(guest_per_thread_filter PRIVATE --default-stream=per-thread)

add_test(NAME host.guest COMMAND sluice-guest-tests "~[gpu]")
add_test(NAME cuda.guest COMMAND sluice-guest-tests)
foreach(backend IN ITEMS host cuda)
    set_tests_properties(${backend}.guest PROPERTIES
        ENVIRONMENT SLUICE_TEST_BACKEND=${backend} LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
set_tests_properties(cuda.guest PROPERTIES RESOURCE_LOCK gpu)
