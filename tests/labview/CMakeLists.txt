# A host that treats the library as LabVIEW does. It uses no test framework, so that it also builds for Windows.
sluice_add_kernels(labview_kernels SOURCE kernels.cu)
if(NOT TARGET analyser_kernels)
    sluice_add_kernels(analyser_kernels SOURCE "${PROJECT_SOURCE_DIR}/examples/analyser/kernels.cu")
endif()

add_executable(labview-host analyser.cpp hosting.cpp host.cpp main.cpp nodes.cpp rings.cpp session.cpp system.cpp)
target_include_directories(labview-host PRIVATE "${PROJECT_SOURCE_DIR}/api/include" "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(labview-host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(labview-host PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(labview-host sluice sluice_host_driver sluice_host_libraries labview_kernels analyser_kernels)

set(backends host)
if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND backends cuda)
    add_test(NAME labview_files COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-files"
        "${PROJECT_SOURCE_DIR}/api/include/sluice" "${PROJECT_BINARY_DIR}/share/sluice-errors.txt" $<TARGET_FILE:sluice>)
endif()
foreach(backend IN LISTS backends)
    foreach(part IN ITEMS nodes rings analyser overload stops reload exit)
        set(test ${backend}.labview_${part})
        add_test(NAME ${test} COMMAND labview-host ${part})
        set_tests_properties(${test} PROPERTIES
            ENVIRONMENT SLUICE_DRIVER=${backend} LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 300)
        if(backend STREQUAL cuda)
            set_tests_properties(${test} PROPERTIES RESOURCE_LOCK gpu)
        endif()
    endforeach()
endforeach()
add_test(NAME host.labview_analyser_wddm COMMAND labview-host analyser)
set_tests_properties(host.labview_analyser_wddm PROPERTIES
    ENVIRONMENT "SLUICE_DRIVER=host;SLUICE_HOST_MODEL=wddm" LABELS host TIMEOUT 300)
