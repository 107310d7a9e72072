add_library(sluice SHARED)
add_library(sluice::sluice ALIAS sluice)
target_include_directories(sluice PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_definitions(sluice PRIVATE SLUICE_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(sluice PRIVATE sluice::runtime)

add_subdirectory(c)
add_subdirectory(labview)

# Only the C interface is exported. The library stays mapped when its host unloads it, because its threads live on.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map")
target_link_options(sluice PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
set_target_properties(sluice PROPERTIES LINK_DEPENDS "${exports}")

# Its thunks are written for this processor, and the way in for this loader.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_subdirectory(shim)
else()
    target_sources(sluice PRIVATE c/no_shim.cpp)
endif()
