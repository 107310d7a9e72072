find_package(Threads REQUIRED)
find_package(concurrentqueue MODULE REQUIRED)
find_package(CUDAToolkit 12.4 REQUIRED)

# The driver is loaded at run time, so only the toolkit's headers are wanted.
add_library(sluice::cuda_headers INTERFACE IMPORTED GLOBAL)
target_include_directories(sluice::cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

# Distributions make even header-only spdlog link libfmt.so, which libsluice's users should not need.
find_package(spdlog REQUIRED)
block()
    get_target_property(imported spdlog::spdlog_header_only IMPORTED)
    get_target_property(libraries spdlog::spdlog_header_only INTERFACE_LINK_LIBRARIES)
    if(imported AND libraries AND TARGET fmt::fmt-header-only)
        list(TRANSFORM libraries REPLACE "^fmt::fmt$" "fmt::fmt-header-only")
        set_target_properties(spdlog::spdlog_header_only PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
    endif()
endblock()

if(SLUICE_BUILD_TOOLS OR SLUICE_BUILD_BENCHMARKS)
    find_package(CLI11 REQUIRED)
    find_package(nlohmann_json REQUIRED)
endif()

# For programs that launch their own __global__ functions. The library needs nvcc only for a fatbin.
if(SLUICE_BUILD_EXAMPLES OR SLUICE_BUILD_BENCHMARKS OR SLUICE_BUILD_TESTS)
    if(NOT CMAKE_CUDA_COMPILER)
        set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
    if(NOT CMAKE_CUDA_ARCHITECTURES)
        set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
    endif()
    enable_language(CUDA)
    # CMake knows how to ask nvcc for C++20 only from 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall$<COMMA>-Wextra>")
    if(SLUICE_WERROR)
        add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Werror>")
    endif()
endif()
