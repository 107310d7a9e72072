# The two fronts are C with no C++ library, and no sanitizer's: they are loaded into every kind of process.
enable_language(ASM)

execute_process(COMMAND "${CMAKE_NM}" --dynamic --defined-only "${CUDA_cuda_driver_LIBRARY}"
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T cu[A-Z][A-Za-z0-9_]*" names "${symbols}")
list(TRANSFORM names REPLACE " T " "")
file(STRINGS interop_names.txt interop_names REGEX "^cu")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS interop_names.txt)
list(APPEND names ${interop_names})
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE "(.+)" "SLUICE_EXPORT(\\1)\n")
list(JOIN names "" exports)
file(CONFIGURE OUTPUT exports.inc CONTENT "${exports}")

# One has the driver's soname, so they stay in a directory of their own, off the loader's search path.
function(sluice_add_front name kind)
    add_library(${name} ${kind} cover.c objects.c thunks.c thunks.S ${ARGN})
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE
        "SLUICE_SONAME=\"libsluice.so.${PROJECT_VERSION_MAJOR}\"" "SLUICE_AUDITOR=\"libsluice_auditor.so\"")
    target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
    # ISO C has no way to turn a symbol's address into a function.
    target_compile_options(${name} PRIVATE -fno-sanitize=all -Wno-pedantic)
    target_link_options(${name} PRIVATE -fno-sanitize=all LINKER:-z,nodelete,-z,defs,-Bsymbolic)
    target_link_libraries(${name} PRIVATE $<BUILD_INTERFACE:sluice::cuda_headers>)
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sluice" SKIP_BUILD_RPATH ON INSTALL_RPATH "")
    add_dependencies(${name} sluice)
endfunction()

sluice_add_front(sluice_auditor MODULE auditor.c restart.c)
target_compile_options(sluice_auditor PRIVATE -ffreestanding -fno-stack-protector)
target_link_options(sluice_auditor PRIVATE -nostdlib)

sluice_add_front(sluice_shim SHARED search.c stand_in.c)
target_compile_definitions(sluice_shim PRIVATE SLUICE_STAND_IN)
target_link_libraries(sluice_shim PRIVATE ${CMAKE_DL_LIBS} INTERFACE sluice::sluice)
set_target_properties(sluice_shim PROPERTIES OUTPUT_NAME cuda SOVERSION 1 EXPORT_NAME shim_stand_in)
add_dependencies(sluice_shim sluice_auditor)

add_library(sluice_shim_arrival OBJECT arrival.c)
set_target_properties(sluice_shim_arrival PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME shim_arrival)

# For a plug-in whose host cannot be started differently. A static cudart names none of the stand-in's symbols, so
# --as-needed would drop it; and unlike a runpath, an rpath comes before a real driver on LD_LIBRARY_PATH.
add_library(sluice_linked_shim INTERFACE)
add_library(sluice::shim ALIAS sluice_linked_shim)
set_target_properties(sluice_linked_shim PROPERTIES EXPORT_NAME shim)
target_link_libraries(sluice_linked_shim INTERFACE $<TARGET_OBJECTS:$<TARGET_NAME:sluice_shim_arrival>> sluice_shim)
target_link_options(sluice_linked_shim INTERFACE
    "LINKER:--disable-new-dtags,--push-state,--no-as-needed,$<TARGET_FILE:$<TARGET_NAME:sluice_shim>>,--pop-state")
