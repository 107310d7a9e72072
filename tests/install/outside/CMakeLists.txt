# A user's project. It fetches Sluice if FETCH_FROM is a git URL, and else finds it installed.
cmake_minimum_required(VERSION 3.25)
project(Outside C CXX CUDA)

if(FETCH_FROM)
    include(FetchContent)
    FetchContent_Declare(sluice GIT_REPOSITORY "${FETCH_FROM}" GIT_TAG main)
    FetchContent_MakeAvailable(sluice)
else()
    find_package(sluice 0.2 REQUIRED)
endif()

add_executable(round_trip round_trip.c)
target_link_libraries(round_trip PRIVATE sluice::sluice)

add_executable(launch launch.cpp)
target_compile_features(launch PRIVATE cxx_std_20)
target_link_libraries(launch PRIVATE sluice::sluice)

sluice_add_kernels(square SOURCE square.cu)

add_executable(own_function own_function.cu)
target_compile_features(own_function PRIVATE cxx_std_20)
target_link_libraries(own_function PRIVATE sluice::sluice)

add_executable(old_library old_library.cpp)
set_target_properties(old_library PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
target_compile_options(old_library PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(old_library PRIVATE sluice::sluice)

if(TARGET sluice::shim)
    add_executable(round_trip_with_shim round_trip.c)
    target_link_libraries(round_trip_with_shim PRIVATE sluice::shim)
endif()
