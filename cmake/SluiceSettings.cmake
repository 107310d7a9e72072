# Compiler settings and output layout. All are scoped to this project's directories, so none reaches a parent project.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Parsing headers is most of a file's compile time, so files are compiled several at a time.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
    set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
endif()

# bin/ and lib/ find each other by relative paths, so the pair can be copied anywhere.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_BUILD_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
    find_program(SLUICE_CCACHE ccache)
    if(SLUICE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
        set(CMAKE_C_COMPILER_LAUNCHER "${SLUICE_CCACHE}")
        set(CMAKE_CXX_COMPILER_LAUNCHER "${SLUICE_CCACHE}")
    endif()
endif()

block()
    set(options -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
    if(SLUICE_WERROR)
        list(APPEND options -Werror)
    endif()
    # Later versions report false ones inside the standard library's copies.
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12.3)
        list(APPEND options -Wno-error=array-bounds)
    endif()
    if(SLUICE_SANITIZE)
        list(APPEND options -fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
        # nvcc would split the list at its commas when it links device code.
        string(REPLACE "," "$<COMMA>" sanitizers "${SLUICE_SANITIZE}")
        add_link_options("$<HOST_LINK:-fsanitize=${sanitizers}>")
    endif()
    # GCC warns at every fence, which ThreadSanitizer does not model; moodycamel's queue is full of them.
    if(SLUICE_SANITIZE MATCHES thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        list(APPEND options -Wno-tsan)
    endif()
    add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
    # GCC takes the sources of a unity build for headers.
    if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
    endif()
endblock()
