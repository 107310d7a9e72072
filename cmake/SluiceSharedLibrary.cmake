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

# sluice_installed_runpath(<target>)
#
# For what is installed. CMake would leave room in the built runpath with empty entries, which mean the working directory.
function(sluice_installed_runpath target)
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# sluice_shared_library(<target> <version script>)
#
# Makes it stay loaded, and export only what the script names.
function(sluice_shared_library target script)
    sluice_stay_loaded(${target})
    sluice_installed_runpath(${target})
    cmake_path(ABSOLUTE_PATH script)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" $<$<BOOL:${WIN32}>:LINKER:--export-all-symbols>)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# sluice_own_cxx_library(<target>)
#
# Compiles the C++ and unwinding libraries into it. The loader keeps the first library of a name that it meets, so the
# system's would shut out a newer one that the program brings later, as conda's SciPy does.
function(sluice_own_cxx_library target)
    # A sanitizer has to replace operator new.
    if(NOT WIN32 AND NOT SLUICE_SANITIZE)
        target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
    endif()
endfunction()

if(WIN32)
    add_library(sluice_windows_entry OBJECT "${PROJECT_SOURCE_DIR}/workers/base/platform/windows/entry.cpp")
    set_target_properties(sluice_windows_entry PROPERTIES UNITY_BUILD OFF)
endif()
