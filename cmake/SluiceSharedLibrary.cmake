# sluice_stay_loaded(<target>)
#
# Makes the shared library <target> stay loaded when its host unloads it, because its threads live on.
function(sluice_stay_loaded target)
    if(WIN32)
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:sluice_windows_entry>)
        target_link_options(${target} PRIVATE LINKER:--entry=enter_pinned_library)
    else()
        target_link_options(${target} PRIVATE LINKER:-z,nodelete)
    endif()
endfunction()

# sluice_shared_library(<target> <version script>)
#
# Makes it stay loaded, and export only what the script names.
function(sluice_shared_library target script)
    sluice_stay_loaded(${target})
    cmake_path(ABSOLUTE_PATH script)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" $<$<BOOL:${WIN32}>:LINKER:--export-all-symbols>)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

if(WIN32)
    add_library(sluice_windows_entry OBJECT "${PROJECT_SOURCE_DIR}/workers/platform/windows/entry.cpp")
    set_target_properties(sluice_windows_entry PROPERTIES UNITY_BUILD OFF)
endif()
