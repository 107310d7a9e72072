# sluice_layer(<name> [FOLDERS <folder>...]  [PUBLIC <target>...] [PRIVATE <target>...])
#
# Makes the sources under the current directory, but for those in platform/, the static library sluice::<name>, whose headers are included as "<name>/file.hpp".
# The source root is on no include path. Each layer has a root of its own that holds one link, to its directory, so
# including a layer that is not linked fails to compile. Its folders are layers too, lowest first, and the build
# fails if a file includes from a later one.
function(sluice_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;PUBLIC;PRIVATE")
    set(root "${PROJECT_BINARY_DIR}/layers/${name}")
    file(MAKE_DIRECTORY "${root}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
    list(FILTER sources EXCLUDE REGEX "/platform/")
    add_library(sluice_${name} STATIC ${sources})
    add_library(sluice::${name} ALIAS sluice_${name})
    target_include_directories(sluice_${name} PUBLIC "$<BUILD_INTERFACE:${root}>")
    target_link_libraries(sluice_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

    if(arg_FOLDERS)
        file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp *.hpp)
        add_custom_command(OUTPUT folders.checked
            COMMAND "${CMAKE_COMMAND}" -DLAYER=${name} "-DDIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}" "-DFOLDERS=${arg_FOLDERS}"
                    -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_folders.cmake"
            COMMAND "${CMAKE_COMMAND}" -E touch folders.checked
            DEPENDS ${files} COMMENT "Checking the includes among the folders of ${name}" VERBATIM)
        target_sources(sluice_${name} PRIVATE folders.checked)
    endif()
endfunction()
