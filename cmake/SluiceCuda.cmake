# CMake knows how to ask nvcc for C++20 only from 3.25.2, and Debian 12 has 3.25.1. These are in the cache so that they
# hold in every directory, whenever CUDA is enabled there.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
