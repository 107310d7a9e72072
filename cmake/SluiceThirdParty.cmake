# Other people's code that is compiled in. What is not installed is fetched, as the release that Debian 12 has.

include(FetchContent)

# sluice_fetch(<name> <GitHub repository> <tag> <licence file>)
#
# Sets <name>_SOURCE_DIR. FETCHCONTENT_SOURCE_DIR_SLUICE_<NAME> names a copy that is already there.
function(sluice_fetch name repository tag licence)
    message(STATUS "Sluice fetches ${name} ${tag}, which is not installed")
    # The folder has no CMakeLists.txt, so the project's own build is left alone.
    FetchContent_Declare(sluice_${name}
        URL https://github.com/${repository}/archive/refs/tags/${tag}.tar.gz SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(sluice_${name})
    set(${name}_SOURCE_DIR "${sluice_${name}_SOURCE_DIR}" PARENT_SCOPE)
    set_property(GLOBAL PROPERTY SLUICE_NOTICE_${name} "${sluice_${name}_SOURCE_DIR}/${licence}")
endfunction()

# sluice_headers(<name> <path>...)
#
# Makes the target sluice::<name>, with links to those files or folders. The folder that they are in may also hold
# the headers of this machine's C library, which a build for another must not see.
function(sluice_headers name)
    set(root "${PROJECT_BINARY_DIR}/dependencies/${name}")
    file(MAKE_DIRECTORY "${root}")
    foreach(path IN LISTS ARGN)
        cmake_path(GET path FILENAME last)
        file(CREATE_LINK "${path}" "${root}/${last}" SYMBOLIC)
    endforeach()
    add_library(sluice::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(sluice::${name} SYSTEM INTERFACE "${root}")
    set_property(GLOBAL APPEND PROPERTY SLUICE_THIRD_PARTIES ${name})
endfunction()

# sluice_find_header(<name> <header> <Debian's package> [<folder that it may be in>...])
function(sluice_find_header name header package)
    if(NOT SLUICE_FETCH_ALL)
        find_path(SLUICE_${name}_INCLUDE_DIR ${header} PATHS /usr/local/include /usr/include PATH_SUFFIXES ${ARGN})
        set(${name}_found "${SLUICE_${name}_INCLUDE_DIR}" PARENT_SCOPE)
    endif()
    set_property(GLOBAL PROPERTY SLUICE_NOTICE_${name} /usr/share/doc/${package}/copyright)
endfunction()

# sluice_header_library(<name> <folder/header> <Debian's package> <what sluice_fetch takes after the name>...)
function(sluice_header_library name header package)
    sluice_find_header(${name} ${header} ${package})
    if(NOT ${name}_found)
        sluice_fetch(${name} ${ARGN})
        set(${name}_found "${${name}_SOURCE_DIR}/include")
    endif()
    cmake_path(GET header PARENT_PATH folder)
    sluice_headers(${name} "${${name}_found}/${folder}")
endfunction()

# sluice_decompressor(<name> <Debian's package> <its sources in lib/> <what sluice_fetch takes after the name>...)
#
# Static, so that the shim brings no copy ahead of a program's own.
function(sluice_decompressor name package patterns)
    sluice_find_header(${name} ${name}.h ${package})
    find_library(SLUICE_${name}_LIBRARY lib${name}.a PATHS /usr/lib/x86_64-linux-gnu)
    if(${name}_found AND SLUICE_${name}_LIBRARY)
        set(library "${SLUICE_${name}_LIBRARY}")
    else()
        sluice_fetch(${name} ${ARGN})
        set(${name}_found "${${name}_SOURCE_DIR}/lib")
        list(TRANSFORM patterns PREPEND "${${name}_found}/")
        file(GLOB sources ${patterns})
        set(library sluice_fetched_${name})
        add_library(${library} STATIC ${sources})
        set_target_properties(${library} PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS -w COMPILE_DEFINITIONS ZSTD_DISABLE_ASM)
    endif()
    file(GLOB headers "${${name}_found}/${name}.h" "${${name}_found}/${name}_errors.h")
    sluice_headers(${name} ${headers})
    target_link_libraries(sluice::${name} INTERFACE ${library})
endfunction()

block()
    sluice_find_header(concurrentqueue concurrentqueue.h libconcurrentqueue-dev
        concurrentqueue/moodycamel concurrentqueue moodycamel)
    if(NOT concurrentqueue_found)
        sluice_fetch(concurrentqueue cameron314/concurrentqueue v1.0.3 LICENSE.md)
        set(concurrentqueue_found "${concurrentqueue_SOURCE_DIR}")
    endif()
    sluice_headers(concurrentqueue "${concurrentqueue_found}/concurrentqueue.h")
endblock()

# Each version of spdlog goes with only some of fmt, so they are both taken from the system or both fetched.
block()
    sluice_find_header(spdlog spdlog/logger.h libspdlog-dev)
    sluice_find_header(fmt fmt/format.h libfmt-dev)
    if(NOT spdlog_found OR NOT fmt_found)
        set(SLUICE_FETCH_ALL ON)
        unset(spdlog_found)
        unset(fmt_found)
    endif()
    sluice_header_library(spdlog spdlog/logger.h libspdlog-dev gabime/spdlog v1.10.0 LICENSE)
    sluice_header_library(fmt fmt/format.h libfmt-dev fmtlib/fmt 9.1.0 LICENSE.rst)
    target_link_libraries(sluice::spdlog INTERFACE sluice::fmt)
    target_compile_definitions(sluice::spdlog INTERFACE
        FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL $<$<BOOL:${WIN32}>:SPDLOG_WCHAR_FILENAMES>)
endblock()

# To read compressed fatbins.
add_library(sluice::decompressors INTERFACE IMPORTED GLOBAL)
if(NOT WIN32)
    sluice_decompressor(zstd libzstd-dev "common/*.c;decompress/*.c" facebook/zstd v1.5.4 LICENSE)
    sluice_decompressor(lz4 liblz4-dev lz4.c lz4/lz4 v1.9.4 lib/LICENSE)
    target_link_libraries(sluice::decompressors INTERFACE sluice::zstd sluice::lz4)
    target_compile_definitions(sluice::decompressors INTERFACE SLUICE_DECOMPRESSES)
endif()

if(NOT WIN32 AND (SLUICE_BUILD_TOOLS OR SLUICE_BUILD_BENCHMARKS OR SLUICE_BUILD_TESTS))
    sluice_header_library(cli11 CLI/CLI.hpp libcli11-dev CLIUtils/CLI11 v2.1.2 LICENSE)
    sluice_header_library(json nlohmann/json.hpp nlohmann-json3-dev nlohmann/json v3.11.2 LICENSE.MIT)
endif()
