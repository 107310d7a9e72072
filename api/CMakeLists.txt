add_library(sluice SHARED)
add_library(sluice::sluice ALIAS sluice)
set_target_properties(sluice PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(sluice PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_definitions(sluice PRIVATE SLUICE_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(sluice PRIVATE sluice::runtime)

add_subdirectory(c)
add_subdirectory(labview)

sluice_shared_library(sluice c/exports.map)
sluice_own_cxx_library(sluice)

if(WIN32)
    # GNU ld's import library is in a format of its own. This one is in Microsoft's, which both linkers read.
    set(definitions "${CMAKE_CURRENT_BINARY_DIR}/sluice.def")
    set(import_library "${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/sluice.lib")
    target_link_options(sluice PRIVATE "LINKER:--output-def,${definitions}")
    set_target_properties(sluice PROPERTIES IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
    add_custom_command(TARGET sluice POST_BUILD
        # With no ordinals, programs import by name, and so survive a version that has more names.
        COMMAND sed -i "s/ @[0-9]*//" "${definitions}"
        COMMAND "${SLUICE_DLLTOOL}" -m i386:x86-64 -D sluice.dll -d "${definitions}" -l "${import_library}"
        VERBATIM)
endif()

# Its thunks are written for this processor, and the way in for this loader.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_subdirectory(shim)
else()
    target_sources(sluice PRIVATE c/no_shim.cpp)
endif()

# For sources of kernels, which link nothing.
add_library(sluice_kernel_headers INTERFACE)
add_library(sluice::kernel_headers ALIAS sluice_kernel_headers)
set_target_properties(sluice_kernel_headers PROPERTIES EXPORT_NAME kernel_headers)
target_include_directories(sluice_kernel_headers INTERFACE
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/emulator/driver/include>")
