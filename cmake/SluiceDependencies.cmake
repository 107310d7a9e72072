find_package(Threads REQUIRED)

if(WIN32)
    include(SluiceWindows)
else()
    find_package(CUDAToolkit 12.4 REQUIRED)
endif()

# The driver is loaded at run time, so only the toolkit's headers are wanted.
add_library(sluice::cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(sluice::cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

include(SluiceThirdParty)
include(SluiceCuda)

if(SLUICE_BUILD_PYTHON)
    find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()

# For programs that launch their own __global__ functions. The library needs nvcc only for a fatbin.
if(NOT WIN32 AND (SLUICE_BUILD_EXAMPLES OR SLUICE_BUILD_BENCHMARKS OR SLUICE_BUILD_TESTS))
    if(NOT CMAKE_CUDA_COMPILER)
        set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
    # CMake itself reads the variable only in a new build folder.
    if(NOT CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
    endif()
    if(NOT CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
    endif()
    enable_language(CUDA)
    set(CMAKE_CUDA_STANDARD 20)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall$<COMMA>-Wextra>")
    if(SLUICE_WERROR)
        add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
    endif()
endif()
