# Settings and dependencies of the Windows build, which is made on Linux with mingw-w64.

if(NOT MINGW OR NOT CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "Sluice is built for Windows on Linux, by `./dev package`. On Windows, unpack its zip and use "
                        "find_package(sluice).")
endif()

# A DLL is found beside the program, and needs nothing but Windows 10 or later.
set(CMAKE_SHARED_LIBRARY_PREFIX "")
set(CMAKE_SHARED_MODULE_PREFIX "")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_link_options(-static)
# CMake would pass an option for this that clang-tidy does not know, and no class is exported.
set(CMAKE_VISIBILITY_INLINES_HIDDEN OFF)
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
add_compile_options(-Wa,-mbig-obj
    "$<$<COMPILE_LANGUAGE:CXX>:-include${PROJECT_SOURCE_DIR}/workers/base/platform/windows/prelude.hpp>")

# FindCUDAToolkit would look for Windows' libraries, and none is needed.
find_program(CUDAToolkit_NVCC_EXECUTABLE nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
block()
    file(REAL_PATH "${CUDAToolkit_NVCC_EXECUTABLE}" nvcc)
    cmake_path(GET nvcc PARENT_PATH bin)
    find_path(CUDAToolkit_INCLUDE_DIRS cuda.h HINTS "${bin}/../include" NO_DEFAULT_PATH REQUIRED)
    if(EXISTS "${CUDAToolkit_INCLUDE_DIRS}/stdio.h")
        message(FATAL_ERROR "The CUDA headers in ${CUDAToolkit_INCLUDE_DIRS} are mixed with Linux's own, which a Windows "
                            "build must not see. Put a toolkit from NVIDIA first on PATH.")
    endif()
endblock()

find_program(SLUICE_DLLTOOL llvm-dlltool REQUIRED)
