# The shim's logic is part of libsluice, so that it shares that library's workers. The stand-in only has the names.
target_sources(sluice PRIVATE
    copies.cpp diagnosis.cpp dispatch.cpp events.cpp kernels.cpp late_failures.cpp launches.cpp lifetimes.cpp
    real_driver.cpp report.cpp room.cpp streams.cpp treatments.cpp)

execute_process(COMMAND "${CMAKE_NM}" --dynamic --defined-only "${CUDA_cuda_driver_LIBRARY}"
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T cu[A-Z][A-Za-z0-9_]*" names "${symbols}")
list(TRANSFORM names REPLACE " T " "")
file(STRINGS stand_in/interop_names.txt interop_names REGEX "^cu")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stand_in/interop_names.txt)
list(APPEND names ${interop_names})
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE "(.+)" "SLUICE_EXPORT(\\1)\n")
list(JOIN names "" exports)
file(CONFIGURE OUTPUT exports.inc CONTENT "${exports}")

add_library(sluice_shim_arrival OBJECT stand_in/arrival.cpp)
set_target_properties(sluice_shim_arrival PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME shim_arrival)

# It has the driver's soname, so it stays in a directory of its own, off the loader's search path.
add_library(sluice_shim SHARED stand_in/stand_in.cpp $<TARGET_OBJECTS:sluice_shim_arrival>)
target_include_directories(sluice_shim PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sluice_shim PUBLIC sluice::sluice)
target_link_options(sluice_shim PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(sluice_shim PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sluice"
    EXPORT_NAME shim_stand_in INSTALL_RPATH "$ORIGIN/..")

# For a plug-in whose host cannot be started differently. A static cudart names none of the stand-in's symbols, so
# --as-needed would drop it; and unlike a runpath, an rpath comes before a real driver on LD_LIBRARY_PATH.
add_library(sluice_linked_shim INTERFACE)
add_library(sluice::shim ALIAS sluice_linked_shim)
set_target_properties(sluice_linked_shim PROPERTIES EXPORT_NAME shim)
target_link_libraries(sluice_linked_shim INTERFACE $<TARGET_OBJECTS:$<TARGET_NAME:sluice_shim_arrival>> sluice_shim)
target_link_options(sluice_linked_shim INTERFACE
    "LINKER:--disable-new-dtags,--push-state,--no-as-needed,$<TARGET_FILE:$<TARGET_NAME:sluice_shim>>,--pop-state")
