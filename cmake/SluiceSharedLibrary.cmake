# sluice_shared_library(<target> <version script>)
#
# Makes the shared library <target> export only what the script names, and stay loaded when its host unloads it,
# because its threads live on.
function(sluice_shared_library target script)
    cmake_path(ABSOLUTE_PATH script)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
    if(WIN32)
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:sluice_windows_entry>)
        target_link_options(${target} PRIVATE LINKER:--export-all-symbols LINKER:--entry=enter_pinned_library)
    else()
        target_link_options(${target} PRIVATE LINKER:-z,nodelete)
    endif()
endfunction()

if(WIN32)
    add_library(sluice_windows_entry OBJECT "${PROJECT_SOURCE_DIR}/workers/platform/windows/entry.cpp")
endif()
